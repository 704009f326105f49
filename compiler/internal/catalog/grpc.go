package catalog

// The grpc drivers.
var (
	grpcSources      = Table{}
	grpcDestinations = Table{}
)
