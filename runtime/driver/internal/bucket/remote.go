package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/stores"
)

// recordTTL stands for "forever", which a store does not offer.
const recordTTL = 20 * 365 * 24 * time.Hour

// A remote is a bucket with its timeouts and retries. A reload replaces it.
type remote struct {
	Input
	client Reader
	store  stores.Store // only with after: keep
}

func (r *remote) open(h *driver.Host) (err error) {
	switch k := &r.Keys; {
	case k.After == "":
		return errors.New("after is empty; it must be keep, delete or move")
	case k.After == "keep":
		r.store = h.Store(k.StateStore)
	case k.After == "move" && strings.HasPrefix(k.Prefix, k.MoveTo):
		return errors.New("move_to must not be empty, nor the start of prefix")
	}
	r.client, err = r.Open(h)
	return err
}

func (r *remote) retry(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if err == nil || errors.Is(err, ErrGone) || n >= r.Retry.Attempts || !send.Retryable(&r.Retry, err) {
			return err
		}
		wait := backoff.Wait(n, r.Retry.Backoff, r.Retry.MaxBackoff, r.Retry.Jitter)
		if asked := driver.Classify(err).RetryAfter; asked > 0 && *r.Retry.RespectRetryAfter {
			wait = min(asked, r.Retry.MaxBackoff)
		}
		if backoff.Sleep(ctx, wait) != nil {
			return err
		}
	}
}

func (r *remote) request(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	return r.retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return call(ctx)
	})
}

func (r *remote) list(ctx context.Context, token string) (objects []Object, next string, err error) {
	err = r.request(ctx, r.Keys.Timeout, func(ctx context.Context) (err error) {
		objects, next, err = r.client.List(ctx, r.Keys.Prefix, token)
		return err
	})
	return objects, next, err
}

// remembers reports whether an object has been read and kept.
func (r *remote) remembers(ctx context.Context, record string) (bool, error) {
	if r.store == nil {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.Keys.Timeout)
	defer cancel()
	_, found, err := r.store.Get(ctx, record)
	return found, err
}

// dispose does what the key after says.
func (r *remote) dispose(ctx context.Context, o Object, record string) error {
	switch r.Keys.After {
	case "keep":
		return r.request(ctx, r.Keys.Timeout, func(ctx context.Context) error { return r.store.Set(ctx, record, []byte("1"), recordTTL) })
	case "move":
		// A copy takes time in proportion to the object.
		limit := r.Stall + time.Duration(o.Size>>20)*time.Second
		if err := r.request(ctx, limit, func(ctx context.Context) error { return r.client.Copy(ctx, o, r.Keys.MoveTo+o.Name) }); err != nil {
			return err
		}
	}
	return r.request(ctx, r.Keys.Timeout, func(ctx context.Context) error { return r.client.Delete(ctx, o) })
}

// A download reads an object, and goes on from where it was if the connection
// breaks, as one does that a full buffer has left idle.
type download struct {
	remote *remote
	ctx    context.Context
	object Object
	offset int64

	content  *Content // of the latest request
	hangUp   context.CancelFunc
	watchdog *time.Timer
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.content != nil && d.offset >= d.object.Size {
		return 0, io.EOF
	}
	err = d.remote.retry(d.ctx, func() (err error) {
		resumable := d.hangUp != nil
		if n, err = d.attempt(p); err != nil && resumable { // that connection had worked, so it costs no attempt
			n, err = d.attempt(p)
		}
		return err
	})
	if errors.Is(err, io.EOF) { // as that of a request with no answer is, which must not pass for the object's end
		err = errors.New("the connection ended with no answer")
	}
	d.offset += int64(n)
	return n, err
}

func (d *download) attempt(p []byte) (n int, err error) {
	if d.hangUp == nil {
		if err := d.connect(); err != nil {
			return 0, err
		}
	}
	d.watchdog.Reset(d.remote.Stall)
	n, err = d.content.Body.Read(p)
	stalled := !d.watchdog.Stop()
	if err != nil {
		d.close()
	}
	switch {
	case n > 0 || err == nil || d.offset >= d.object.Size:
		return n, nil
	case stalled:
		return 0, d.stalled()
	case errors.Is(err, io.EOF):
		return 0, io.ErrUnexpectedEOF
	}
	return 0, err
}

func (d *download) connect() error {
	ctx, cancel := context.WithCancel(d.ctx)
	watchdog := time.AfterFunc(d.remote.Stall, cancel)
	content, err := d.remote.client.Read(ctx, d.object, d.offset)
	if !watchdog.Stop() && err != nil {
		err = d.stalled()
	}
	if err != nil {
		cancel()
		return err
	}
	d.content, d.hangUp, d.watchdog = content, cancel, watchdog
	return nil
}

func (d *download) stalled() error {
	return driver.Fail(driver.Timeout, fmt.Errorf("the download stalled for %v", d.remote.Stall))
}

func (d *download) close() {
	if d.hangUp != nil {
		d.content.Body.Close()
		d.hangUp()
		d.hangUp = nil
	}
}
