// Package serve runs a plugin as a program, for a spec's plugins[].command.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	hclog "github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
)

// Main serves p until the relay that started the program stops it. It is all of a plugin's function main.
func Main(p plugin.Plugin) {
	s := &server{plugin: p, log: newLogger()}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: pb.Handshake, Plugins: pb.Plugins(s.register), Logger: hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(pb.MaxBytes))...)
		},
	})
}

// newLogger writes what the relay can log again as its own.
func newLogger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(os.Getenv("HIKYAKU_PLUGIN_LOG_LEVEL"))) // it stays at info
	names := map[string]string{slog.TimeKey: "@timestamp", slog.LevelKey: "@level", slog.MessageKey: "@message"}
	return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level, ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if groups == nil && a.Key == slog.LevelKey {
			a.Value = slog.StringValue(strings.ToLower(a.Value.String()))
		}
		if groups == nil {
			a.Key = cmp.Or(names[a.Key], a.Key)
		}
		return a
	}}))
}

type server struct {
	plugin       plugin.Plugin
	log          *slog.Logger
	panics       host.Panics
	destinations handles[plugin.Destination]
	sources      handles[*source]
}

type handles[T any] struct {
	open sync.Map
	last atomic.Int64
}

func (h *handles[T]) add(v T) string {
	handle := strconv.FormatInt(h.last.Add(1), 10)
	h.open.Store(handle, v)
	return handle
}

// on returns a method that is given what its request's handle stands for.
func on[T any, Request interface{ GetHandle() string }, Response any](
	h *handles[T], method func(context.Context, T, Request) Response,
) func(context.Context, Request) (Response, error) {
	return func(ctx context.Context, r Request) (response Response, _ error) {
		v, ok := h.open.Load(r.GetHandle())
		if !ok {
			return response, status.Error(codes.NotFound, "unknown handle")
		}
		return method(ctx, v.(T), r), nil
	}
}

func unary[Request, Response any](name string, method func(context.Context, *Request) (Response, error)) grpc.MethodDesc {
	return grpc.MethodDesc{MethodName: name, Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		request := new(Request)
		if err := decode(request); err != nil {
			return nil, err
		}
		return method(ctx, request)
	}}
}

func (s *server) register(g *grpc.Server) {
	g.RegisterService(&grpc.ServiceDesc{
		ServiceName: pb.Service,
		Streams:     []grpc.StreamDesc{{StreamName: "StartSource", ServerStreams: true, Handler: s.startSource}},
		Methods: []grpc.MethodDesc{
			unary("Describe", s.describe), unary("OpenSink", s.openSink), unary("OpenSource", s.openSource),
			unary("Deliver", on(&s.destinations, s.deliver)), unary("DeliverBatch", on(&s.destinations, s.deliverBatch)),
			unary("SinkHealth", on(&s.destinations, check)), unary("CloseSink", on(&s.destinations, closing(&s.destinations))),
			unary("SourceHealth", on(&s.sources, check)), unary("CloseSource", on(&s.sources, closing(&s.sources))),
			unary("Settle", on(&s.sources, settle)),
		},
	}, nil)
}

func (s *server) describe(context.Context, *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	return &pb.DescribeResponse{Kinds: append(kinds(s.plugin.Sources, pb.Role_ROLE_SOURCE), kinds(s.plugin.Destinations, pb.Role_ROLE_SINK)...)}, nil
}

func kinds[T any](types []plugin.Type[T], role pb.Role) (all []*pb.Kind) {
	for _, t := range types {
		all = append(all, &pb.Kind{Name: t.Name, Role: role, Description: t.Description, OptionsSchemaJson: t.OptionsSchema})
	}
	return all
}

func open[T any](types []plugin.Type[T], kind string, c plugin.Config) (v T, _ error) {
	i := slices.IndexFunc(types, func(t plugin.Type[T]) bool { return t.Name == kind })
	if i < 0 {
		return v, driver.Fail(driver.Permanent, fmt.Errorf("there is no type %q", kind))
	}
	return types[i].Open(c)
}

func (s *server) openSink(_ context.Context, r *pb.OpenSinkRequest) (*pb.OpenSinkResponse, error) {
	d, err := open(s.plugin.Destinations, r.GetKind(), plugin.Config{
		Relay: r.GetRelay(), Name: r.GetName(), Options: []byte(cmp.Or(r.GetOptionsJson(), "{}")), Log: s.log.With("destination", r.GetName()),
	})
	if err != nil {
		return &pb.OpenSinkResponse{Error: pb.FromError(err)}, nil
	}
	_, batches := d.(driver.BatchSender)
	return &pb.OpenSinkResponse{Handle: s.destinations.add(d), Batch: batches}, nil
}

// failOnPanic is deferred. Were the program to die, the relay would start it again with the same message.
func (s *server) failOnPanic(response **pb.DeliverResponse) {
	if recovered := recover(); recovered != nil {
		*response = pb.FromOutcome(nil, driver.Fail(driver.Permanent, s.panics.Report(s.log, recovered)))
	}
}

func (s *server) deliver(ctx context.Context, d plugin.Destination, r *pb.DeliverRequest) (response *pb.DeliverResponse) {
	defer s.failOnPanic(&response)
	return pb.FromOutcome(d.Send(ctx, r.GetEnvelope().Message()))
}

// deliverBatch has one outcome for all, so it prefers an error that is tried again.
func (s *server) deliverBatch(ctx context.Context, d plugin.Destination, r *pb.DeliverBatchRequest) (response *pb.DeliverResponse) {
	defer s.failOnPanic(&response)
	sender, ok := d.(driver.BatchSender)
	if !ok {
		return pb.FromOutcome(nil, driver.Fail(driver.Permanent, errors.New("it takes no batches")))
	}
	var msgs []*plugin.Message
	for _, e := range r.GetEnvelopes() {
		msgs = append(msgs, e.Message())
	}
	errs := make([]error, len(msgs))
	sender.SendBatch(ctx, msgs, errs)
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && driver.Classify(err).Class != driver.Permanent }); i >= 0 {
		errs = errs[i:]
	}
	return pb.FromOutcome(nil, cmp.Or(errs...))
}

func check[T any](ctx context.Context, v T, _ *pb.HandleRequest) *pb.HealthResponse {
	if checker, ok := any(v).(plugin.Checker); ok {
		return &pb.HealthResponse{Error: pb.FromError(checker.Check(ctx))}
	}
	return new(pb.HealthResponse)
}

func closing[T io.Closer](h *handles[T]) func(context.Context, T, *pb.HandleRequest) *pb.CloseResponse {
	return func(_ context.Context, v T, r *pb.HandleRequest) *pb.CloseResponse {
		h.open.Delete(r.GetHandle())
		return &pb.CloseResponse{Error: pb.FromError(v.Close())}
	}
}
