package nethttp

import (
	"context"
	"crypto/tls"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// refusalWait is how long the failure of a write is held back, for the answer that explains it.
	refusalWait = 100 * time.Millisecond
	// smallUpload is what a socket takes at once, so that HTTP/1 cannot tell whether it was read.
	smallUpload = 64 << 10
)

// An upload follows the writing of a request's body. A receiver may answer
// first and read afterwards, and net/http would then hang up on it.
type upload struct {
	size      int
	cancelled <-chan struct{}
	holdUntil time.Time // zero if the attempt has no deadline
	answered  chan struct{}
	latest    atomic.Pointer[write] // net/http may try several connections
}

// A write is the upload on one connection.
type write struct {
	http2 bool
	once  sync.Once
	done  chan struct{}
	err   error
}

// followUpload returns the context for a request with a body of some size.
func followUpload(ctx context.Context, size int) (context.Context, *upload) {
	u := &upload{size: size, cancelled: ctx.Done(), answered: make(chan struct{})}
	if deadline, ok := ctx.Deadline(); ok {
		u.holdUntil = deadline.Add(-time.Until(deadline) / 2)
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: u.begin, WroteRequest: u.end, GotFirstResponseByte: u.holdAnswer}), u
}

func (u *upload) begin(info httptrace.GotConnInfo) {
	secured, ok := info.Conn.(*tls.Conn)
	u.latest.Store(&write{done: make(chan struct{}), http2: ok && secured.ConnectionState().NegotiatedProtocol == "h2"})
}

func (u *upload) end(info httptrace.WroteRequestInfo) {
	w := u.latest.Load()
	w.once.Do(func() {
		w.err = info.Err
		close(w.done)
	})
	if info.Err != nil && !w.http2 {
		select {
		case <-u.answered:
		case <-u.cancelled:
		case <-time.After(refusalWait):
		}
	}
}

// holdAnswer keeps an HTTP/1 answer from being read until the request is written.
// It gives up halfway through the attempt, as the receiver may be waiting for us.
func (u *upload) holdAnswer() {
	w := u.latest.Load()
	if w.http2 || u.over() {
		return
	}
	var late <-chan time.Time
	if !u.holdUntil.IsZero() {
		late = time.After(time.Until(u.holdUntil))
	}
	select {
	case <-w.done:
	case <-u.cancelled:
	case <-late:
	}
}

func (u *upload) over() bool {
	select {
	case <-u.latest.Load().done:
		return true
	default:
		return false
	}
}

// wait returns nil once the body is written. HTTP/2 also lets a receiver decline a small one.
func (u *upload) wait(ctx context.Context) error {
	w := u.latest.Load()
	if !u.over() {
		select {
		case <-w.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if w.http2 && u.size <= smallUpload && ctx.Err() == nil {
		return nil
	}
	return w.err
}
