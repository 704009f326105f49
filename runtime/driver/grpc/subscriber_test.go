package grpc

import (
	"net"
	"testing"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/prototest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestSubscriberKeepsOnlyTheCredentialsThatAreRead(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	server := rpc.NewServer(rpc.UnknownServiceHandler(func(_ any, s rpc.ServerStream) error {
		if err := s.SendHeader(metadata.Pairs("set-cookie", "a", "x-session-token", "b", "x-shard", "c")); err != nil {
			return err
		}
		return s.SendMsg(new(emptypb.Empty))
	}))
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(server.Stop)

	in := drivertest.NewIntake()
	in.Source.Kept.Headers = []string{"X-Session-Token"}
	method := settings.GRPCMethod{URL: "grpc://" + listener.Addr().String(), Method: "/shop.Orders/Watch"}
	drivertest.Start(t, Subscribe(settings.GRPCSubscribe{GRPCMethod: method}, prototest.Shop(t)), in)
	if h := in.Next(t).Header; h.Get("Set-Cookie") != "" || h.Get("X-Session-Token") != "b" || h.Get("X-Shard") != "c" {
		t.Errorf("the headers are %v", h)
	}
}
