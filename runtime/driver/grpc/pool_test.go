package grpc

import (
	"context"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// calling returns a destination whose server allows four streams and 1KiB, and runs handle for each call.
func calling(t *testing.T, handle func(context.Context) error) driver.Destination {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := rpc.NewServer(rpc.MaxConcurrentStreams(4), rpc.MaxRecvMsgSize(1024), rpc.UnknownServiceHandler(func(_ any, s rpc.ServerStream) error {
		if err := s.RecvMsg(new(emptypb.Empty)); err != nil {
			return err
		}
		if err := handle(s.Context()); err != nil {
			return err
		}
		return s.SendMsg(new(emptypb.Empty))
	}))
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)
	return drivertest.Open(t, New(relayKeys("grpc://"+listener.Addr().String(), nil), ""))
}

func TestNoCallWaitsLongForAStream(t *testing.T) {
	const calls = 20
	var arrived atomic.Int32
	all := make(chan struct{})
	d := calling(t, func(ctx context.Context) error {
		if arrived.Add(1) == calls {
			close(all)
		}
		select {
		case <-all:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	var sends sync.WaitGroup
	for range calls {
		sends.Go(func() {
			if err := drivertest.Deliver(t, d, "x"); err != nil {
				t.Error(err)
			}
		})
	}
	sends.Wait()
}

func TestConnectionIsKeptUntilItFallsSilent(t *testing.T) {
	var silent atomic.Bool
	peers := make(chan string, 3)
	d := calling(t, func(ctx context.Context) error {
		from, _ := peer.FromContext(ctx)
		peers <- from.Addr.String()
		if silent.Swap(false) {
			<-t.Context().Done()
		}
		return nil
	})
	testkit.Must(t, drivertest.Deliver(t, d, "x"))
	silent.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := d.Send(ctx, drivertest.Message("x"))
	drivertest.WantError(t, err, "timeout [grpc:DEADLINE_EXCEEDED]")
	testkit.Must(t, drivertest.Deliver(t, d, "x"))
	if first, second, third := <-peers, <-peers, <-peers; first != second || third == second {
		t.Errorf("the connections were %s, %s and %s", first, second, third)
	}
}

func TestWhoseFaultAStatusIs(t *testing.T) {
	var code atomic.Uint32
	d := calling(t, func(context.Context) error { return status.Error(codes.Code(code.Load()), "no") })
	m := drivertest.Message("x")
	m.Header = message.Header{{Name: "a b", Value: "1"}, {Name: "X-Zero", Value: "\x00"}}
	if _, err := d.Send(t.Context(), m); err != nil {
		t.Errorf("with headers that metadata cannot carry: %v", err)
	}
	drivertest.WantError(t, drivertest.Deliver(t, d, strings.Repeat("x", 2000)), "permanent [grpc:RESOURCE_EXHAUSTED 4xx]")
	code.Store(uint32(codes.ResourceExhausted))
	drivertest.WantError(t, drivertest.Deliver(t, d, "x"), "rate_limited [grpc:RESOURCE_EXHAUSTED]")
	for c, want := range map[codes.Code]bool{codes.Unauthenticated: true, codes.PermissionDenied: true, codes.Unimplemented: true, codes.InvalidArgument: false} {
		code.Store(uint32(c))
		if driver.Classify(drivertest.Deliver(t, d, "x")).Refusal != want {
			t.Errorf("%v is a refusal of the relay: want %t", c, want)
		}
	}
}

func TestLargeReplyIsKeptUntilItsCallerHasIt(t *testing.T) {
	var released atomic.Bool
	method := serve(t, func(*message.Message) driver.Outcome {
		o := reply(`{"orderId":"` + strings.Repeat("x", 3<<20) + `"}`)
		runtime.AddCleanup(&o.Reply.Body[0], released.Store, true)
		return o
	})("Orders/One")
	conn, err := rpc.NewClient(strings.TrimPrefix(method.URL, "grpc://"), rpc.WithTransportCredentials(insecure.NewCredentials()), rpc.WithStaticStreamWindowSize(1<<16))
	testkit.Must(t, err)
	defer conn.Close()
	stream, err := conn.NewStream(t.Context(), new(rpc.StreamDesc), method.Method)
	testkit.Must(t, err)
	testkit.Must(t, stream.SendMsg(new(emptypb.Empty)))
	_, err = stream.Header()
	testkit.Must(t, err)
	for range 5 {
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
	}
	if released.Load() {
		t.Error("the reply was released before its caller had read it")
	}
	testkit.Must(t, stream.RecvMsg(new(emptypb.Empty)))
	testkit.Eventually(t, "its release", func() bool {
		runtime.GC()
		return released.Load()
	})
}
