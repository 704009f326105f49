// Package pubsub connects a relay to the topics and subscriptions of Google Cloud Pub/Sub.
//
// A source renews the lease of a message for as long as the relay has it,
// and acknowledges it once it is final. A crash may repeat messages but
// does not lose them. A destination makes one attempt at each call.
package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"cloud.google.com/go/auth"
	gcppubsub "cloud.google.com/go/pubsub/v2"
	gax "github.com/googleapis/gax-go/v2"
	"google.golang.org/api/option"
	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/google"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// redial keeps gRPC's own wait between dials, during which every call fails, shorter than the relay's.
var redial = grpc.WithConnectParams(grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
	MinConnectTimeout: 20 * time.Second,
})

// pings replace a connection that has gone silent under a stream.
var pings = grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: time.Minute, Timeout: 20 * time.Second})

// A service is where Pub/Sub is. An emulator has no credentials.
type service struct {
	endpoint    string
	credentials *auth.Credentials
}

func locate(keys settings.GCP) (s service, err error) {
	s.endpoint = cmp.Or(keys.Endpoint, os.Getenv("PUBSUB_EMULATOR_HOST"), "pubsub.googleapis.com:443")
	switch emulator, err := cloudname.IsEmulator(s.endpoint); {
	case err != nil:
		return s, fmt.Errorf("the endpoint %w", err)
	case emulator && google.HasKey(keys):
		return s, errors.New("credentials cannot be used with an emulator, which is reached without TLS")
	case emulator:
		return s, nil
	}
	s.credentials, err = google.Credentials(keys)
	return s, err
}

// connect returns a client, which dials when it is first used.
func (s service) connect(ctx context.Context, more ...grpc.DialOption) (*gcppubsub.Client, error) {
	options := []option.ClientOption{option.WithEndpoint(s.endpoint), option.WithGRPCConnectionPool(1), option.WithTelemetryDisabled()}
	if s.credentials != nil {
		options = append(options, option.WithAuthCredentials(s.credentials))
	} else {
		options, more = append(options, option.WithoutAuthentication()), append(more, grpc.WithTransportCredentials(insecure.NewCredentials()))
	}
	for _, o := range append(more, redial, pings) {
		options = append(options, option.WithGRPCDialOption(o))
	}
	return gcppubsub.NewClient(ctx, "-", options...) // every name is a full path, so it needs no project
}

// once makes a call with no retries. Its error is described for the retry policy.
func once[Request, Response any](ctx context.Context, call func(context.Context, Request, ...gax.CallOption) (Response, error), request Request) (Response, error) {
	var server peer.Peer
	response, err := call(ctx, request, gax.WithRetry(nil), gax.WithGRPCOptions(grpc.Peer(&server)))
	return response, describe(err, server.Addr != nil)
}

// A refusal is the status of a call.
type refusal codes.Code

func (r refusal) Error() string { return "status " + code.Code(r).String() }

func describe(err error, reached bool) error {
	s, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	name := code.Code(s.Code()).String()
	e := driver.Fail(driver.Transient, refusal(s.Code()), "pubsub:"+name, "grpc:"+name)
	e.Detail = s.Message()
	switch s.Code() {
	case codes.Unavailable, codes.Aborted, codes.Internal, codes.Unknown, codes.DataLoss:
		e.Tags = append(e.Tags, "5xx")
	case codes.Canceled:
	case codes.ResourceExhausted:
		e.Class = driver.RateLimited
	case codes.DeadlineExceeded:
		e.Class = driver.Timeout
	default:
		if reached { // else the fault is not the message's, as when no token could be had
			e.Class, e.Tags = driver.Permanent, append(e.Tags, "4xx")
			e.Refusal = slices.Contains([]codes.Code{codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.FailedPrecondition}, s.Code())
		}
	}
	if !reached && e.Class == driver.Transient {
		e.Tags = append(e.Tags, "connect")
	}
	return e
}

// exists reads the error of a look at a topic or subscription, which a relay need not be allowed.
func exists(err error) error {
	if errors.Is(err, refusal(codes.PermissionDenied)) {
		return nil
	}
	return err
}
