package driver

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// Room is reserved as the bytes arrive, so a sender that stalls holds little
// more than it has sent. Readers that each hold some and need more could wait
// for each other for ever, so one at a time may go past the bound.

const (
	// SmallBody is the most that is read without room.
	SmallBody = 64 << 10
	// growth is the factor between one reservation and the next.
	growth = 4
	// overdraftWait is how long a reader waits for more room before it tries to do without.
	overdraftWait = 10 * time.Millisecond
)

// ErrTooLarge says that a body is over its limit.
var ErrTooLarge = errors.New("the body is over the limit")

// A Reserver waits for room until ctx ends.
type Reserver interface {
	Reserve(ctx context.Context, bytes int) (release func(), err error)
}

// A BodySpace is where some readers get their room.
type BodySpace struct {
	from      Reserver
	overdraft chan struct{} // held by the reader that goes past the bound
}

type overdraftKey struct{}

// SpaceInBuffer returns the space of a source's intake.
func SpaceInBuffer(h *host.Host, intake Reserver) BodySpace {
	return BodySpace{intake, host.Shared(h.Relay, overdraftKey{}, func() chan struct{} { return make(chan struct{}, 1) })}
}

// A Claim is the room of one body. It belongs to one goroutine. With the zero BodySpace, it reserves nothing.
type Claim struct {
	Space BodySpace
	// Patience, if set, bounds each wait for room.
	Patience time.Duration

	held      int
	releases  []func()
	overdrawn bool
}

// Cover waits until c has room for size bytes of a body that has at most limit.
func (c *Claim) Cover(ctx context.Context, size, limit int) error {
	if size = min(size, limit); size <= max(c.held, SmallBody) || c.overdrawn || c.Space.from == nil {
		return nil
	}
	if c.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Patience)
		defer cancel()
	}
	more := max(size, min(growth*max(c.held, SmallBody), limit)) - c.held
	if c.held == 0 {
		return c.reserve(ctx, more)
	}
	return c.extend(ctx, more)
}

// extend waits for more room or for the overdraft, whichever comes first.
func (c *Claim) extend(ctx context.Context, more int) error {
	racing, cancel := context.WithCancel(ctx)
	space := c.Space
	overdrawn := make(chan bool)
	go func() {
		won := space.awaitOverdraft(racing)
		cancel()
		overdrawn <- won
	}()
	err := c.reserve(racing, more)
	cancel()
	if <-overdrawn {
		c.overdrawn, err = true, nil
	}
	return err
}

func (s BodySpace) awaitOverdraft(ctx context.Context) bool {
	if backoff.Sleep(ctx, overdraftWait) != nil {
		return false
	}
	select {
	case s.overdraft <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Claim) reserve(ctx context.Context, bytes int) error {
	release, err := c.Space.from.Reserve(ctx, bytes)
	if err == nil {
		c.held, c.releases = c.held+bytes, append(c.releases, release)
	}
	return err
}

// Holds reports whether c has any room.
func (c *Claim) Holds() bool { return c.held > 0 }

// Release gives the room back, and leaves c ready for another body. Call it once the body has been handed over.
func (c *Claim) Release() {
	for _, release := range c.releases {
		release()
	}
	if c.overdrawn {
		<-c.Space.overdraft
	}
	c.held, c.releases, c.overdrawn = 0, nil, false
}

// A NoRoomError says that a wait for room has ended.
type NoRoomError struct{ error }

func (e NoRoomError) Unwrap() error { return e.error }

// ReadAll reads r to its end, or to the first byte past limit, which gives
// [ErrTooLarge]. A limit that is the body's known length saves memory.
func (c *Claim) ReadAll(ctx context.Context, r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(min(limit, SmallBody))+1))
	for ended := len(data) <= SmallBody; err == nil && !ended && len(data) <= limit; {
		size := min(max(growth*(len(data)-1), c.held), limit)
		if err := c.Cover(ctx, size, limit); err != nil {
			return nil, NoRoomError{err}
		}
		data = append(make([]byte, 0, size+1), data...)
		data, ended, err = fill(data, r)
	}
	if err == nil && len(data) > limit {
		err = ErrTooLarge
	}
	if err == nil && len(data) > SmallBody && cap(data) > len(data)+len(data)/4 { // the buffer counts only the length
		data = append([]byte(nil), data...)
	}
	return data, err
}

// fill reads until data is at its capacity, or r ends.
func fill(data []byte, r io.Reader) (_ []byte, ended bool, _ error) {
	for len(data) < cap(data) {
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if err == io.EOF {
			return data, true, nil
		} else if err != nil {
			return data, false, err
		}
	}
	return data, false, nil
}
