package catalog

import "github.com/hikyakuc/hikyakuc/runtime/settings"

const grpc = "google.golang.org/grpc"

// The grpc drivers.
var (
	grpcSources = Table{
		{Type: "grpc", Mode: "listen", Settings: keys[settings.GRPCListen](), Package: "grpc", Constructor: "Listen", Library: grpc, Answers: true, Acks: always},
		{Type: "grpc", Mode: "subscribe", Settings: keys[settings.GRPCSubscribe](), Package: "grpc", Constructor: "Subscribe", Library: grpc, Ordered: true},
	}
	grpcDestinations = Table{
		{Type: "grpc", Settings: keys[settings.GRPC](), Package: "grpc", Constructor: "New", Library: grpc},
	}
)
