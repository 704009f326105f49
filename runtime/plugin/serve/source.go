package serve

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// A source keeps the messages that the relay has not settled.
type source struct {
	plugin.Source
	running sync.RWMutex // held for reading during Run
	sending sync.Mutex

	mu        sync.Mutex
	unsettled map[string]*emitted // by id; nil once it has closed
}

type emitted struct {
	settle  func(bool)
	settled chan struct{}
}

func (s *server) openSource(_ context.Context, r *pb.OpenSourceRequest) (*pb.OpenSourceResponse, error) {
	opened, err := open(s.plugin.Sources, r.GetKind(), plugin.Config{
		Relay: r.GetRelay(), Name: r.GetName(), Options: []byte(cmp.Or(r.GetOptionsJson(), "{}")), Ack: r.GetAck(), Log: s.log.With("source", r.GetName()),
	})
	if err != nil {
		return &pb.OpenSourceResponse{Error: pb.FromError(err)}, nil
	}
	return &pb.OpenSourceResponse{Handle: s.sources.add(&source{Source: opened, unsettled: map[string]*emitted{}})}, nil
}

func (s *server) startSource(_ any, stream grpc.ServerStream) error {
	request := new(pb.HandleRequest)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	ended, err := on(&s.sources, func(ctx context.Context, src *source, _ *pb.HandleRequest) error {
		src.running.RLock()
		defer src.running.RUnlock()
		return src.Run(ctx, func(m *plugin.Message, settle func(bool)) error { return src.emit(stream, m, settle) })
	})(stream.Context(), request)
	switch {
	case errors.Is(ended, plugin.ErrFatal):
		return status.Error(codes.Aborted, ended.Error())
	case ended != nil:
		return status.Error(codes.Unavailable, ended.Error())
	}
	return err
}

// emit leaves a message that could not be sent to be settled by Close.
func (s *source) emit(stream grpc.ServerStream, m *plugin.Message, settle func(bool)) error {
	e, err := pb.FromMessage(m)
	if err == nil {
		err = s.claim(stream.Context(), e.GetId(), &emitted{settle, make(chan struct{})})
	}
	if err != nil {
		return err
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = stream.SendMsg(e) // a failure ends the stream's context
	return nil
}

// claim waits until no other message has the id, since an outcome names nothing else.
func (s *source) claim(ctx context.Context, id string, e *emitted) error {
	for ctx.Err() == nil {
		s.mu.Lock()
		if s.unsettled == nil {
			s.mu.Unlock()
			return errors.New("the source has been closed")
		}
		earlier := s.unsettled[id]
		if earlier == nil {
			s.unsettled[id] = e
			s.mu.Unlock()
			return nil
		}
		s.mu.Unlock()
		select {
		case <-earlier.settled:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (e *emitted) end(final bool) {
	close(e.settled)
	e.settle(final)
}

func settle(_ context.Context, s *source, r *pb.SettleRequest) *pb.SettleResponse {
	s.mu.Lock()
	e := s.unsettled[r.GetEnvelopeId()]
	delete(s.unsettled, r.GetEnvelopeId())
	s.mu.Unlock()
	if e != nil {
		e.end(r.GetFinal())
	}
	return new(pb.SettleResponse)
}

func (s *source) Check(ctx context.Context) error {
	if checker, ok := s.Source.(plugin.Checker); ok {
		return checker.Check(ctx)
	}
	return nil
}

func (s *source) Close() error {
	s.mu.Lock()
	left := s.unsettled
	s.unsettled = nil
	s.mu.Unlock()
	for _, e := range left {
		e.end(false)
	}
	s.running.Lock()
	defer s.running.Unlock()
	return s.Source.Close()
}
