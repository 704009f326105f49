package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// A destination opens its handle again in each life of the process.
type destination struct {
	process *process
	request *pb.OpenSinkRequest
	batches bool

	mu      sync.Mutex
	current *handle
}

type handle struct {
	*life
	name string
}

func (p *process) openDestination(kind string, c plugin.Config) (plugin.Destination, error) {
	d := &destination{process: p, request: &pb.OpenSinkRequest{Kind: kind, Name: c.Name, Relay: c.Relay, OptionsJson: string(c.Options)}}
	_, err := d.handle()
	return d, err
}

func (d *destination) handle() (*handle, error) {
	l, err := d.process.alive()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == nil || d.current.life != l {
		answer := new(pb.OpenSinkResponse)
		if err := cmp.Or(l.ask("OpenSink", d.request, answer), answer.GetError().Err()); err != nil {
			return nil, err
		}
		d.current, d.batches = &handle{l, answer.GetHandle()}, answer.GetBatch()
	}
	return d.current, nil
}

func (d *destination) Batches() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.batches
}

func (d *destination) deliver(ctx context.Context, method string, msgs ...*message.Message) (*driver.Reply, error) {
	var envelopes []*pb.Envelope
	for _, m := range msgs {
		e, err := pb.FromMessage(m)
		if envelopes = append(envelopes, e); err != nil {
			return nil, driver.Fail(driver.Permanent, err)
		}
	}
	h, err := d.handle()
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
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.current == h {
			d.current = nil
		}
	}
	return nil, err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	return d.deliver(ctx, "Deliver", m)
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	_, err := d.deliver(ctx, "DeliverBatch", msgs...)
	for i, m := range msgs {
		if errs[i] = err; status.Code(err) == codes.Unimplemented {
			_, errs[i] = d.Send(ctx, m)
		}
	}
}

func (d *destination) Check(ctx context.Context) error {
	h, err := d.handle()
	if err != nil {
		return err
	}
	return h.check(ctx, "SinkHealth", h.name)
}

func (d *destination) Close() error {
	if d.current == nil {
		return nil
	}
	return d.current.release("CloseSink", d.current.name)
}

// A source belongs to one life. Its messages are never settled with a later one.
type source struct {
	handle
	log      *slog.Logger
	settling sync.WaitGroup
}

func (p *process) openSource(kind string, c plugin.Config) (plugin.Source, error) {
	l, err := p.alive()
	if err != nil {
		return nil, err
	}
	request, answer := &pb.OpenSourceRequest{Kind: kind, Name: c.Name, Relay: c.Relay, OptionsJson: string(c.Options), Ack: c.Ack}, new(pb.OpenSourceResponse)
	err = cmp.Or(l.ask("OpenSource", request, answer), answer.GetError().Err())
	return &source{handle: handle{l, answer.GetHandle()}, log: c.Log}, err
}

func (s *source) Run(ctx context.Context, emit plugin.Emit) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+pb.Service+"/StartSource", grpc.MaxCallRecvMsgSize(pb.MaxBytes))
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
	if err := s.ask("Settle", request, new(pb.SettleResponse)); err != nil {
		s.log.Debug("the plugin was not told of an outcome", "id", request.GetEnvelopeId(), "error", err)
	}
}

func (s *source) Check(ctx context.Context) error { return s.check(ctx, "SourceHealth", s.name) }

func (s *source) Close() error {
	s.settling.Wait()
	return s.release("CloseSource", s.name)
}
