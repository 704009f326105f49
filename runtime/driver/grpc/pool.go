package grpc

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// streamWait is how long a call waits for a stream of a connection that is up, before it takes another.
const streamWait = 100 * time.Millisecond

// maxAge is the age past which a connection gets no more calls, so that they follow a name that moves.
const maxAge = 5 * time.Minute

// errCrowded says that a connection has no stream to spare.
var errCrowded = errors.New("the connection has no free stream")

// A pool is a destination's connections. Calls share one as far as its server
// allows, and one on which a call has timed out gets no more.
type pool struct {
	connect func() (*rpc.ClientConn, error)

	mu    sync.Mutex
	links []*link
}

// A link is a connection. The pool's lock guards its fields.
type link struct {
	*rpc.ClientConn
	calls, streams int // those that have taken it, and those of them that have begun
	room           int // for calls, as far as is known
	retired        bool
	opened         time.Time
}

// use runs call on a connection, and on another if it returns [errCrowded].
func (p *pool) use(ctx context.Context, call func(*link) error) error {
	for room := math.MaxInt; ; {
		l, err := p.take(room)
		if err != nil {
			return err
		}
		err = call(l)
		room = p.give(l, err != nil && driver.TimedOut(ctx))
		if !errors.Is(err, errCrowded) {
			return err
		}
	}
}

// take gives a new connection room for no more calls than one that was found crowded.
func (p *pool) take(room int) (*link, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		if l.calls < l.room {
			l.calls++
			return l, nil
		}
		room = min(room, l.room)
	}
	conn, err := p.connect()
	if err != nil {
		return nil, err
	}
	l := &link{ClientConn: conn, calls: 1, room: room, opened: time.Now()}
	p.links = append(p.links, l)
	return l, nil
}

func (p *pool) give(l *link, retire bool) (room int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if retire || time.Since(l.opened) > maxAge {
		l.retired = true
		p.links = slices.DeleteFunc(p.links, func(other *link) bool { return other == l })
	}
	if l.calls--; l.retired && l.calls == 0 {
		go l.Close() // it may wait to say goodbye
	}
	return l.room
}

// begin starts a call on l, and returns the function that ends it.
func (p *pool) begin(ctx context.Context, l *link, shape *rpc.StreamDesc, path string) (_ rpc.ClientStream, end func(), _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	begun := false
	var timer *time.Timer
	watch := func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case begun:
		case l.streams > 0 && l.GetState() == connectivity.Ready:
			l.room = min(l.room, l.streams)
			cancel(errCrowded)
		default:
			timer.Reset(streamWait)
		}
	}
	p.mu.Lock()
	timer = time.AfterFunc(streamWait, watch)
	p.mu.Unlock()
	stream, err := begin(ctx, l.ClientConn, shape, path, rpc.MaxCallRecvMsgSize(maxReply))
	p.mu.Lock()
	defer p.mu.Unlock()
	begun = true
	timer.Stop()
	if errors.Is(context.Cause(ctx), errCrowded) {
		err = errCrowded
	}
	if err != nil {
		cancel(nil)
		return nil, nil, err
	}
	l.streams++
	return stream, func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		l.streams--
	}, nil
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.links {
		err = errors.Join(err, l.Close())
	}
	p.links = nil
	return err
}
