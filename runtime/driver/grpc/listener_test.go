package grpc

import (
	"testing"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestShutdownEndsAWatchOfHealth(t *testing.T) {
	address := rig.FreeAddress(t)
	stop := drivertest.Start(t, Listen(settings.GRPCListen{Listen: address}, ""), drivertest.NewIntake())
	conn, err := new(client).connect("grpc://" + address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	stream, err := healthpb.NewHealthClient(conn).Watch(t.Context(), new(healthpb.HealthCheckRequest))
	if err != nil {
		t.Fatal(err)
	}
	_, err = stream.Recv()
	for stop(); err == nil; {
		_, err = stream.Recv()
	}
	if status.Code(err) != codes.Canceled { // it is UNAVAILABLE if the grace period runs out
		t.Errorf("it ended with %v", err)
	}
}
