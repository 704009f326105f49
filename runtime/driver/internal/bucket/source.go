package bucket

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

const (
	// Up to readAhead objects of at most smallObject bytes are downloaded before their turn.
	readAhead   = 16
	smallObject = 256 << 10
	// maxDisposals bounds the objects that are being deleted, moved or recorded at once.
	maxDisposals = 16
)

// Input describes a source.
type Input struct {
	Keys settings.BucketInput
	// JQ is the compiled form of Keys.Split, if that is a program.
	JQ transform.Split
	// Retry is for each request. Every bucket has the defaults of s3's key.
	Retry settings.Retry
	// Stall is how long a download may make no progress, if that is longer than Keys.Timeout.
	Stall time.Duration
	// Open makes the client. It contacts nothing.
	Open func(h *driver.Host) (Reader, error)
}

// Source returns a source that polls a bucket.
func Source(in Input) driver.Source {
	in.Keys = in.Keys.WithDefaults()
	in.Stall = max(in.Stall, in.Keys.Timeout)
	in.Retry = settings.S3Input{Retry: in.Retry}.WithDefaults().Retry
	s := &source{disposals: make(chan struct{}, maxDisposals)}
	s.remote.Store(&remote{Input: in})
	return s
}

type source struct {
	remote   atomic.Pointer[remote]
	host     *driver.Host
	in       driver.Intake
	limit    int
	failures *host.LogSummary

	ledger    ledger
	inFlight  sync.WaitGroup
	disposals chan struct{}

	// trouble is that of the last poll, and latest the last failure since.
	trouble, latest atomic.Pointer[error]
}

func (s *source) Open(h *driver.Host) error {
	s.host, s.failures = h, h.Warnings("poll failed", "if this goes on, mend what the error names", time.Minute)
	return s.remote.Load().open(h)
}

func (s *source) Reload(next driver.Source) (func(), error) {
	r := next.(*source).remote.Load()
	return func() { s.remote.Swap(r).client.CloseIdle() }, r.open(s.host)
}

func (s *source) Check(ctx context.Context, _ string) error { return s.remote.Load().client.Check(ctx) }

func (s *source) Health() error {
	if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	s.in, s.limit = in, in.MaxBodyBytes(settings.BodyLimit)
	ticks := time.NewTicker(s.remote.Load().Keys.Interval)
	defer ticks.Stop()
	for ctx.Err() == nil {
		s.poll(ctx, s.remote.Load())
		s.trouble.Store(s.latest.Swap(nil))
		select {
		case <-ticks.C:
		case <-ctx.Done():
		}
	}
	s.inFlight.Wait()
	s.remote.Load().client.CloseIdle()
	return nil
}

// report logs a failure, and keeps it for the source's health.
func (s *source) report(ctx context.Context, what string, err error) {
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrGone) {
		return
	}
	err = s.host.Masker.MaskError(fmt.Errorf("%s: %s", what, driver.Explain(err)))
	s.failures.Log("error", err.Error())
	s.latest.Store(&err)
}

// poll returns when all that is new has been handed over.
func (s *source) poll(ctx context.Context, r *remote) {
	queue := make(chan *reading, readAhead)
	go func() {
		defer close(queue)
		s.report(ctx, "listing", s.list(ctx, r, queue))
	}()
	for o := range queue {
		o.run(ctx)
	}
}

func (s *source) list(ctx context.Context, r *remote, queue chan<- *reading) error {
	for token := ""; ; {
		objects, next, err := r.list(ctx, token)
		if err != nil {
			return err
		}
		for _, o := range objects {
			if ctx.Err() != nil {
				return nil
			}
			if r.Keys.After == "move" && strings.HasPrefix(o.Name, r.Keys.MoveTo) {
				continue
			}
			if record := r.client.Record(o); s.ledger.claim(record) {
				queue <- s.begin(ctx, r, o, record)
			}
		}
		if token = next; token == "" {
			s.ledger.sweep()
			return nil
		}
	}
}
