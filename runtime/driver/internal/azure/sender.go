package azure

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// maxKeys is how many keys of one batch are sent at once.
	maxKeys = 32
	// idleLimit is how long an unused connection is kept. Azure would soon close it,
	// and in an outage the SDKs would try to renew its token without a pause.
	idleLimit = 4 * time.Minute
)

// A Link is an open connection to a queue, topic or hub. It is safe for concurrent use.
type Link interface {
	// Send sends the first n of letters, which share a key, as one batch. The
	// service takes all of those or none. Even with an error, n is at least 1.
	Send(ctx context.Context, letters []*Letter) (n int, err error)
	// Check asks the service something that sends no message.
	Check(ctx context.Context) error
	Close(ctx context.Context) error
}

// A Sender is all of a destination but Open, which must call Prepare.
type Sender struct {
	service Service
	form    Form
	carrier *mapping.Carrier
	conn    connection.Lazy[Link]
	idle    *time.Timer
}

// Prepare contacts nothing. The first attempt calls dial.
func (s *Sender) Prepare(h *driver.Host, service Service, form Form, dial func(context.Context) (Link, error)) {
	s.service, s.form = service, form
	s.carrier = mapping.NewCarrier(h, form.Payload, mapping.Protocol{Sources: []string{string(service)}})
	s.conn.Dial, s.conn.Disconnect = dial, func(l Link) { Disconnect(l) }
	s.idle = time.AfterFunc(idleLimit, s.conn.Close)
}

// Send implements [driver.Destination].
func (s *Sender) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	l, err := s.fill(m)
	if err == nil {
		_, err = s.send(ctx, []*Letter{l})
	}
	return nil, err
}

// A run is the letters of a batch that have one key, with their places in the batch.
type run struct {
	letters []*Letter
	places  []int
}

// SendBatch implements [driver.BatchSender].
func (s *Sender) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	runs := map[string]run{}
	for i, m := range msgs {
		var l *Letter
		if l, errs[i] = s.fill(m); l != nil {
			r := runs[l.Key]
			runs[l.Key] = run{append(r.letters, l), append(r.places, i)}
		}
	}
	var sending sync.WaitGroup
	slots := make(chan struct{}, maxKeys)
	for _, r := range runs {
		slots <- struct{}{}
		sending.Go(func() {
			s.inOrder(ctx, r, errs)
			<-slots
		})
	}
	sending.Wait()
}

// inOrder sends one batch at a time. Behind one that may be retried, the rest
// share its error unsent, so that they are retried after it.
func (s *Sender) inOrder(ctx context.Context, r run, errs []error) {
	for singly := 0; len(r.letters) > 0; singly-- {
		offered := r.letters
		if singly > 0 {
			offered = offered[:1]
		}
		n, err := s.send(ctx, offered)
		if n > 1 && blamesMessage(err) { // perhaps only one is at fault
			singly = n + 1
			continue
		}
		if err != nil && !blamesMessage(err) {
			n = len(r.letters)
		}
		for _, place := range r.places[:n] {
			errs[place] = err
		}
		r = run{r.letters[n:], r.places[n:]}
	}
}

func blamesMessage(err error) bool {
	return Is(err, TooLarge, "message-size-exceeded", "not-allowed", "argument-error")
}

func (s *Sender) link(ctx context.Context) (Link, error) {
	s.idle.Reset(idleLimit)
	return s.conn.Get(ctx)
}

func (s *Sender) send(ctx context.Context, letters []*Letter) (int, error) {
	link, err := s.link(ctx)
	if err != nil {
		return 1, s.service.Error(err)
	}
	defer s.conn.Report(ctx, link, time.Now())
	n, err := link.Send(ctx, letters)
	return n, s.judge(link, err)
}

// Check implements [driver.Checker].
func (s *Sender) Check(ctx context.Context, _ string) error {
	link, err := s.link(ctx)
	if err != nil {
		return s.service.Error(err)
	}
	return s.judge(link, link.Check(ctx))
}

// judge describes err, and drops a link that may be broken. With retries off, the SDKs do not mend one.
func (s *Sender) judge(link Link, cause error) error {
	if cause == nil {
		return nil
	}
	err := s.service.Error(cause)
	_, detached := errors.AsType[*amqp.LinkError](cause)
	passing := blamesMessage(err) || Is(err, "timeout", "server-busy", "resource-limit-exceeded") || errors.Is(cause, context.Canceled)
	if detached || !passing {
		s.conn.Drop(link)
	}
	return err
}

// Close implements [driver.Destination].
func (s *Sender) Close() error {
	s.idle.Stop()
	s.conn.Close()
	return nil
}

// KeepsOrder makes it a [driver.Merger].
func (*Sender) KeepsOrder() bool { return true }
