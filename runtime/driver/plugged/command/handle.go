package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// A destination opens its handle again in each instance of the process.
type destination struct {
	current connection.Lazy[*handle]
	batches atomic.Bool
}

type handle struct {
	*instance
	name string
}

func (p *process) openDestination(kind string, c plugin.Config) (plugin.Destination, error) {
	d := new(destination)
	request := &pb.OpenSinkRequest{Kind: kind, Name: c.Name, Relay: c.Relay, OptionsJson: string(c.Options)}
	d.current.Disconnect = func(*handle) {} // one that is dropped is unknown to the plugin
	d.current.Dial = func(ctx context.Context) (*handle, error) {
		l, err := living(ctx, &p.current)
		if err != nil {
			return nil, err
		}
		answer := new(pb.OpenSinkResponse)
		if err := cmp.Or(l.ask(ctx, "OpenSink", request, answer), answer.GetError().Err()); err != nil {
			return nil, err
		}
		d.batches.Store(answer.GetBatch())
		return &handle{l, answer.GetHandle()}, nil
	}
	_, err := d.current.Get(context.Background())
	return d, err
}

func (d *destination) Batches() bool { return d.batches.Load() }

func (d *destination) deliver(ctx context.Context, method string, msgs ...*message.Message) (*driver.Reply, error) {
	var envelopes []*pb.Envelope
	for _, m := range msgs {
		e, err := pb.FromMessage(m)
		envelopes = append(envelopes, e)
		if err != nil {
			return nil, driver.Fail(driver.Permanent, err)
		}
	}
	h, err := living(ctx, &d.current)
	if err != nil {
		return nil, err
	}
	answer := new(pb.DeliverResponse)
	if method == "Deliver" {
		err = h.invoke(ctx, method, &pb.DeliverRequest{Handle: h.name, Envelope: envelopes[0]}, answer)
	} else {
		err = h.invoke(ctx, method, &pb.DeliverBatchRequest{Handle: h.name, Envelopes: envelopes}, answer)
	}
	switch status.Code(err) {
	case codes.OK:
		return answer.GetResult().Reply(), answer.GetError().Err()
	case codes.ResourceExhausted: // it is over the size limit
		return nil, driver.Fail(driver.Permanent, err)
	case codes.NotFound:
		d.current.Drop(h)
	}
	return nil, err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	return d.deliver(ctx, "Deliver", m)
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	_, err := d.deliver(ctx, "DeliverBatch", msgs...)
	singly := status.Code(err) == codes.Unimplemented || status.Code(err) == codes.ResourceExhausted
	for i, m := range msgs {
		errs[i] = err
		if singly {
			_, errs[i] = d.Send(ctx, m)
		}
	}
}

func (d *destination) Check(ctx context.Context) error {
	h, err := living(ctx, &d.current)
	if err != nil {
		return err
	}
	return h.check(ctx, "SinkHealth", h.name)
}

func (d *destination) Close() error {
	h, open := d.current.Peek()
	d.current.Close()
	if !open {
		return nil
	}
	return h.release("CloseSink", h.name)
}

// A source belongs to one instance. Its messages are never settled with a later one.
type source struct {
	handle
	log      *slog.Logger
	settling sync.WaitGroup
}

func (p *process) openSource(kind string, c plugin.Config) (plugin.Source, error) {
	l, err := living(p.stopping, &p.current)
	if err != nil {
		return nil, err
	}
	request := &pb.OpenSourceRequest{Kind: kind, Name: c.Name, Relay: c.Relay, OptionsJson: string(c.Options), Ack: c.Ack}
	answer := new(pb.OpenSourceResponse)
	err = cmp.Or(l.ask(p.stopping, "OpenSource", request, answer), answer.GetError().Err())
	return &source{handle: handle{l, answer.GetHandle()}, log: c.Log}, err
}

func (s *source) Run(ctx context.Context, emit plugin.Emit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A message that gRPC refused would end the stream unsettled, and come again for ever. The relay dead-letters it.
	stream, err := s.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+pb.Service+"/StartSource", grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return err
	}
	_, _ = stream.SendMsg(&pb.HandleRequest{Handle: s.name}), stream.CloseSend() // the first read has the error
	for err == nil {
		e := new(pb.Envelope)
		if err = stream.RecvMsg(e); err == nil {
			request := &pb.SettleRequest{Handle: s.name, EnvelopeId: e.GetId()}
			err = emit(e.Message(), func(final bool) {
				request.Final = final
				s.settling.Go(func() { s.settle(request) })
			})
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case status.Code(err) == codes.Aborted:
		return fmt.Errorf("%w: %s", plugin.ErrFatal, status.Convert(err).Message())
	}
	return err
}

func (s *source) settle(request *pb.SettleRequest) {
	if err := s.ask(context.Background(), "Settle", request, new(pb.SettleResponse)); err != nil {
		s.log.Debug("the plugin was not told of an outcome", "id", request.GetEnvelopeId(), "error", err)
	}
}

func (s *source) Check(ctx context.Context) error { return s.check(ctx, "SourceHealth", s.name) }

func (s *source) Close() error {
	s.settling.Wait()
	return s.release("CloseSource", s.name)
}
