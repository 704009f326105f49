package grpc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionalpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/connlimit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// stopWait is how long calls may go on once the relay has been told to stop.
const stopWait = 5 * time.Second

// Listen returns a source that serves the Relay service, and those in descriptors.
func Listen(s settings.GRPCListen, descriptors string, options ...auth.Option) driver.Source {
	s = s.WithDefaults()
	return &listener{settings: s, descriptors: descriptors, options: options, late: make(chan struct{})}
}

type listener struct {
	settings    settings.GRPCListen
	descriptors string
	options     []auth.Option

	host      *driver.Host
	set       *protoset.Set
	guard     atomic.Pointer[auth.Guard]
	socket    net.Listener
	strangers *host.LogSummary

	in          driver.Intake
	credentials *forward.CredentialFilter
	replier     *forward.Policy // of the destination in respond, if any
	patience    time.Duration   // for an outcome
	late        chan struct{}   // closed after stopWait
	watching    context.Context // ends once those who watch our health have heard that we stop
}

func (*listener) Listens() {}

func (l *listener) Open(h *driver.Host) (err error) {
	l.host, l.strangers = h, h.Warnings("call is unauthorized", "if the caller is yours, correct its credential", time.Minute)
	if l.set, err = protoset.Parse([]byte(l.descriptors)); err != nil {
		return err
	}
	g, err := auth.Open(h, l.options...)
	l.guard.Store(g)
	if err != nil {
		return err
	}
	if l.socket, err = connlimit.Listen(h, l.settings.Listen); err == nil {
		h.Log.Info("listening", "address", l.socket.Addr().String())
	}
	return err
}

func (l *listener) Reload(next driver.Source) (func(), error) {
	g, err := auth.Open(l.host, next.(*listener).options...)
	return func() { l.guard.Store(g) }, err
}

func (l *listener) Run(ctx context.Context, in driver.Intake) error {
	l.in, l.patience = in, in.Settings().CallerWait()
	l.credentials = forward.NewCredentialFilter(l.host, in.Settings())
	if respond := in.Settings().Respond; respond != nil {
		l.replier = forward.Of(l.host.Relay, respond.From)
	}
	watching, dismiss := context.WithCancel(context.Background())
	defer dismiss()
	l.watching = watching
	server, checks := l.newServer(), health.NewServer()
	healthpb.RegisterHealthServer(server, checks)
	for name := range server.GetServiceInfo() {
		checks.SetServingStatus(name, healthpb.HealthCheckResponse_SERVING)
	}
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		checks.Shutdown()
		time.AfterFunc(100*time.Millisecond, dismiss)
		grace, cancel := context.WithTimeout(l.host.Work, stopWait)
		defer cancel()
		defer context.AfterFunc(grace, func() {
			time.Sleep(20 * time.Millisecond) // for the outcomes of what shutdown has cancelled
			close(l.late)
			time.AfterFunc(100*time.Millisecond, server.Stop)
		})()
		server.GracefulStop()
	})
	if err := server.Serve(l.socket); ctx.Err() == nil {
		return err
	}
	<-stopped
	return nil
}

func (l *listener) newServer() *rpc.Server {
	options := []rpc.ServerOption{
		rpc.MaxRecvMsgSize(l.in.MaxBodyBytes(settings.BodyLimit)), rpc.MaxHeaderListSize(64 << 10), rpc.MaxConcurrentStreams(1000),
		rpc.ConnectionTimeout(10 * time.Second), rpc.StreamInterceptor(l.authorize),
		rpc.ForceServerCodecV2(codec{encoding.GetCodecV2(protocodec.Name)}),
		rpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	}
	if l.guard.Load().TLS != nil {
		options = append(options, rpc.Creds(credentials.NewTLS(&tls.Config{
			MinVersion:         tls.VersionTLS12,
			GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return l.guard.Load().TLS, nil },
		})))
	}
	server, names := rpc.NewServer(options...), l.settings.Services
	if len(names) == 0 {
		names = l.set.Services()
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(names), protoset.Relay)))) {
		service, methods := &rpc.ServiceDesc{ServiceName: name}, l.set.Service(name).Methods()
		for i := range methods.Len() {
			m := methods.Get(i) // on the wire one response is a stream too, and only streams meet the guard
			service.Streams = append(service.Streams, rpc.StreamDesc{
				StreamName: string(m.Name()), ClientStreams: m.IsStreamingClient(), ServerStreams: true,
				Handler: func(_ any, stream rpc.ServerStream) error {
					return (&call{admitted: stream.(*admitted), listener: l, method: m}).serve()
				},
			})
		}
		server.RegisterService(service, nil)
	}
	if *l.settings.Reflection {
		o := reflection.ServerOptions{Services: server, DescriptorResolver: resolver{l.set}}
		reflectionpb.RegisterServerReflectionServer(server, reflection.NewServerV1(o))
		reflectionalpha.RegisterServerReflectionServer(server, reflection.NewServer(o))
	}
	return server
}

// A resolver also knows the services that are compiled in.
type resolver struct{ set *protoset.Set }

func (r resolver) FindFileByPath(path string) (protoreflect.FileDescriptor, error) {
	if f, err := r.set.FindFileByPath(path); err == nil {
		return f, nil
	}
	return protoregistry.GlobalFiles.FindFileByPath(path)
}

func (r resolver) FindDescriptorByName(name protoreflect.FullName) (protoreflect.Descriptor, error) {
	if d, err := r.set.FindDescriptorByName(name); err == nil {
		return d, nil
	}
	return protoregistry.GlobalFiles.FindDescriptorByName(name)
}

// An admitted stream has passed the guard.
type admitted struct {
	rpc.ServerStream
	conn             *connlimit.Conn
	fullMethod, peer string
	header           message.Header // without credentials
	claims           string
}

// A watch of our health would not end by itself, and so would hold up a shutdown.
type watch struct {
	rpc.ServerStream
	ctx context.Context
}

func (w watch) Context() context.Context { return w.ctx }

// authorize lets only health checks past the guard.
func (l *listener) authorize(service any, stream rpc.ServerStream, info *rpc.StreamServerInfo, handler rpc.StreamHandler) error {
	if strings.HasPrefix(info.FullMethod, "/grpc.health.v1.") {
		ctx, cancel := context.WithCancel(stream.Context())
		defer cancel()
		defer context.AfterFunc(l.watching, cancel)()
		return handler(service, watch{stream, ctx})
	}
	md, _ := metadata.FromIncomingContext(stream.Context())
	from, _ := peer.FromContext(stream.Context())
	conn := connlimit.Of(from.LocalAddr)
	defer conn.Call()()
	g := l.guard.Load()
	r := auth.Request{RemoteAddr: from.Addr.String(), Header: headerOf(md)}
	if _, err := g.Admit(r); errors.Is(err, auth.ErrUndecided) {
		return status.Error(codes.Unavailable, auth.ErrUndecided.Error())
	} else if err != nil {
		l.in.Reject("unauthorized", false, err)
		l.strangers.Log("remote_addr", r.RemoteAddr, "reason", err)
		return status.Error(codes.Unauthenticated, "unauthorized")
	}
	g.Strip(&r)
	return handler(service, &admitted{stream, conn, info.FullMethod, r.RemoteAddr, l.credentials.Header(r.Header), r.Claims})
}
