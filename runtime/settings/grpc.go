package settings

// Descriptors describes gRPC services.
type Descriptors struct {
	// A file from protoc --descriptor_set_out --include_imports, beside the spec or in the
	// working directory. It is built into the relay.
	DescriptorSet string `key:"descriptor_set,fixed,wired"`
	// On a listener, serve gRPC reflection. On a client with no descriptor_set, use reflection to ask the server
	// about the method.
	Reflection *bool `key:"reflection" default:"true"`
}

// GRPCListen is a source that serves gRPC.
type GRPCListen struct {
	// The address to serve on.
	Listen string `key:"listen,required" is:"address"`
	Descriptors
	// The services of descriptor_set to serve, beside hikyaku.relay.v1.Relay. Default: all.
	Services []string `key:"services,fixed"`
	// Serve TLS.
	TLS *TLS `key:"tls,wired"`
	// Who may call. Signatures do not apply.
	Auth *Auth `key:"auth,wired"`
}

// GRPCMethod is a method of a server.
type GRPCMethod struct {
	// The server: grpc://host:port, or grpcs:// for TLS.
	URL string `key:"url,required" is:"url grpc grpcs"`
	// The full name, as in /package.Service/Method.
	Method string `key:"method,required"`
	Descriptors
	// How to verify the server, and a certificate to present.
	TLS *TLS `key:"tls"`
}

// GRPCSubscribe is a source that calls a method and reads its stream of responses.
type GRPCSubscribe struct {
	GRPCMethod
	// The request, as JSON. Default: {}.
	Body string `key:"body"`
	// The metadata of the call.
	Headers Map[string] `key:"headers" is:"header"`
	// Servers to try in turn when a call fails.
	FailoverURLs []string `key:"failover_urls" is:"url grpc grpcs"`
	// How the call is made again after it fails.
	Reconnect Reconnect `key:"reconnect"`
}

// GRPC is a destination that calls a method with each message.
type GRPC struct {
	GRPCMethod
	Payload
}

func (GRPCListen) driver()    {}
func (GRPCSubscribe) driver() {}
func (GRPC) driver()          {}
