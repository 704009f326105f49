package grpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/genproto/googleapis/rpc/code"
	rpc "google.golang.org/grpc"
	rpcbackoff "google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A client calls one method.
type client struct {
	settings    settings.GRPCMethod
	descriptors string

	service, path string
	tls           *tls.Config // nil unless the keys ask for it
	known         atomic.Pointer[described]
}

// described is a method with the types that it needs.
type described struct {
	*protoset.Set
	method protoreflect.MethodDescriptor
}

func (c *client) open() (err error) {
	service, method, err := protoset.Split(c.settings.Method)
	if err != nil {
		return err
	}
	c.service, c.path = service, "/"+service+"/"+method
	if c.tls, err = tlsconf.Client(c.settings.TLS); err != nil {
		return err
	}
	if c.descriptors == "" && service != protoset.Relay && *c.settings.WithDefaults().Reflection {
		return nil
	}
	set, err := protoset.Parse([]byte(c.descriptors))
	if err != nil {
		return err
	}
	return c.learn(set)
}

func (c *client) learn(set *protoset.Set) error {
	method, err := set.Method(c.path)
	if err != nil {
		return driver.Refuse(err)
	}
	c.known.Store(&described{set, method})
	return nil
}

// connect returns a connection that dials when it is first used.
func (c *client) connect(text string) (*rpc.ClientConn, error) {
	u, _ := url.Parse(text) // it has been checked
	port, transport := "80", insecure.NewCredentials()
	if u.Scheme == "grpcs" {
		port = "443"
	}
	if u.Scheme == "grpcs" || c.tls != nil {
		transport = credentials.NewTLS(c.tls)
	}
	return rpc.NewClient("dns:///"+net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)),
		rpc.WithTransportCredentials(transport), rpc.WithUserAgent("hikyaku"), rpc.WithDisableRetry(), rpc.WithDisableServiceConfig(),
		rpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute}), // the most often that servers allow by default
		rpc.WithConnectParams(rpc.ConnectParams{
			Backoff: rpcbackoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 5 * time.Second}, MinConnectTimeout: 20 * time.Second,
		}))
}

// describe asks the server about the method, unless that is known. ctx has the metadata of a call.
func (c *client) describe(ctx context.Context, conn *rpc.ClientConn) (*described, error) {
	if known := c.known.Load(); known != nil {
		return known, nil
	}
	files, err := c.reflect(ctx, conn, "v1")
	if status.Code(err) == codes.Unimplemented {
		files, err = c.reflect(ctx, conn, "v1alpha") // which has the same messages
	}
	if err != nil {
		err = classify(err, nil)
		if e, ok := errors.AsType[*driver.Error](err); ok {
			e.Refusal = e.Class == driver.Permanent // no message was sent
		}
		return nil, fmt.Errorf("reflection: %w", err)
	}
	set, err := protoset.New(files)
	if err == nil {
		err = c.learn(set)
	}
	return c.known.Load(), err
}

func (c *client) reflect(ctx context.Context, conn *rpc.ClientConn, version string) (*descriptorpb.FileDescriptorSet, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := begin(ctx, conn, &rpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo")
	if err != nil {
		return nil, err
	}
	set, have := new(descriptorpb.FileDescriptorSet), map[string]bool{}
	ask := func(request *reflectionpb.ServerReflectionRequest) error {
		response := new(reflectionpb.ServerReflectionResponse)
		_ = stream.SendMsg(request) // the answer has the error
		if err := stream.RecvMsg(response); err != nil {
			return err
		}
		if refusal := response.GetErrorResponse(); refusal != nil {
			return status.Error(codes.Code(refusal.ErrorCode), refusal.ErrorMessage)
		}
		for _, data := range response.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := new(descriptorpb.FileDescriptorProto)
			if err := proto.Unmarshal(data, file); err != nil {
				return err
			} else if !have[file.GetName()] {
				set.File, have[file.GetName()] = append(set.File, file), true
			}
		}
		return nil
	}
	err = ask(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: c.service}})
	for i := 0; i < len(set.File); i++ { // it grows
		for _, name := range set.File[i].Dependency {
			if err == nil && !have[name] {
				err = ask(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_FileByFilename{FileByFilename: name}})
			}
		}
	}
	return set, err
}

// begin starts a call. If it fails, the server was not reached.
func begin(ctx context.Context, conn *rpc.ClientConn, shape *rpc.StreamDesc, path string, options ...rpc.CallOption) (rpc.ClientStream, error) {
	stream, err := conn.NewStream(ctx, shape, path, options...)
	if status.Code(err) == codes.Unavailable {
		return nil, driver.Fail(driver.Transient, errors.New(status.Convert(err).Message()), "grpc:UNAVAILABLE", "5xx", "connect")
	}
	return stream, err
}

func (d *described) shape() *rpc.StreamDesc {
	return &rpc.StreamDesc{ClientStreams: d.method.IsStreamingClient(), ServerStreams: d.method.IsStreamingServer()}
}

// receive returns the next response as JSON, or [io.EOF].
func (d *described) receive(stream rpc.ClientStream) ([]byte, error) {
	response := dynamicpb.NewMessage(d.method.Output())
	if err := stream.RecvMsg(response); err != nil {
		return nil, err
	}
	return d.JSON(response)
}

// tooLarge matches how the gRPC libraries, and a relay, word a refusal of size. It has the same code as a rate limit.
var tooLarge = regexp.MustCompile(`(?i)larger than max|exceeds (the )?max(imum)?( configured)?( message)? size|(message|metadata|header)[^.]* (too large|size exceeds)`)

// classify describes a status for the retry policy.
func classify(err error, trailer metadata.MD) error {
	s, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	name := code.Code(s.Code()).String()
	e := driver.Fail(driver.Permanent, errors.New("status "+name), "grpc:"+name)
	e.Detail = s.Message()
	switch s.Code() {
	case codes.Unavailable, codes.Aborted, codes.Internal, codes.Unknown:
		e.Class, e.Tags = driver.Transient, append(e.Tags, "5xx")
	case codes.ResourceExhausted:
		if tooLarge.MatchString(s.Message()) {
			e.Err = errors.New("status " + name + ": the message is too large")
			e.Tags = append(e.Tags, "4xx")
			break
		}
		e.Class = driver.RateLimited
		for _, hint := range [][2]string{{"retry-after", "s"}, {"grpc-retry-pushback-ms", "ms"}} {
			if wait, err := time.ParseDuration(strings.Join(trailer[hint[0]], "") + hint[1]); err == nil {
				e.RetryAfter = wait
			}
		}
	case codes.DeadlineExceeded:
		e.Class = driver.Timeout
	case codes.Unauthenticated, codes.PermissionDenied, codes.Unimplemented:
		e.Refusal, e.Tags = true, append(e.Tags, "4xx")
	default:
		e.Tags = append(e.Tags, "4xx")
	}
	return e
}

// check asks after the health of the service, or else of the server. One that cannot say passes.
func (c *client) check(ctx context.Context, conn *rpc.ClientConn) error {
	checks := healthpb.NewHealthClient(conn)
	answer, err := checks.Check(ctx, &healthpb.HealthCheckRequest{Service: c.service})
	if status.Code(err) == codes.NotFound {
		answer, err = checks.Check(ctx, new(healthpb.HealthCheckRequest))
	}
	switch {
	case slices.Contains([]codes.Code{codes.Unimplemented, codes.NotFound, codes.Unauthenticated}, status.Code(err)):
		return nil
	case err == nil && answer.Status != healthpb.HealthCheckResponse_SERVING:
		return fmt.Errorf("the server says that it is %v", answer.Status)
	}
	return err
}
