package pubsub

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// pulls watches the streams that the SDK opens for one session.
//
// The service ends a stream now and then, and the SDK opens another with its
// leases intact. But it would try that forever and in silence, so a stream that
// cannot be opened ends the session. It would also leave the stream open during
// a stop, to fill with messages that nobody reads or gives back.
type pulls struct {
	stop    context.Context
	opened  func()
	failure atomic.Pointer[error]
}

// open is a [grpc.StreamClientInterceptor].
func (p *pulls) open(ctx context.Context, shape *grpc.StreamDesc, conn *grpc.ClientConn, method string, begin grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	fetching, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(p.stop, cancel)
	context.AfterFunc(fetching, func() { release() })
	stream, err := begin(fetching, shape, conn, method, options...)
	if err != nil {
		cancel()
		p.failure.CompareAndSwap(nil, &err)
		return nil, status.Error(codes.Canceled, "no stream") // which the SDK does not retry
	}
	p.opened()
	return &pull{stream, p.stop, ctx}, nil
}

// cause returns why the SDK stopped receiving with err.
func (p *pulls) cause(err error) error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

type pull struct {
	grpc.ClientStream
	stop, wanted context.Context
}

// RecvMsg makes a stream that a stop has cut look idle, since after an error the SDK sends no more acks.
func (p *pull) RecvMsg(m any) error {
	err := p.ClientStream.RecvMsg(m)
	if err != nil && p.stop.Err() != nil {
		<-p.wanted.Done()
	}
	return err
}

// SendMsg does the same for the SDK's pings.
func (p *pull) SendMsg(m any) error {
	if err := p.ClientStream.SendMsg(m); p.stop.Err() == nil {
		return err
	}
	return nil
}
