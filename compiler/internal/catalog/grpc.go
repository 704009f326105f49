package catalog

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const grpcLibrary = "google.golang.org/grpc"

// The grpc drivers. Package plan checks their keys against the descriptors that it reads.
var (
	grpcSources = Table{
		{
			Type: "grpc", Mode: "listen", Settings: keys[settings.GRPCListen](),
			Package: "grpc", Constructor: "Listen", Library: grpcLibrary,
			Check: checks((*Checker).grpcListen), Arguments: typed(grpcListenArguments),
			Answers: true, Acks: always,
		},
		{
			Type: "grpc", Mode: "subscribe", Settings: keys[settings.GRPCSubscribe](),
			Package: "grpc", Constructor: "Subscribe", Library: grpcLibrary,
			Check: checks((*Checker).grpcSubscribe), Arguments: typed(grpcSubscribeArguments),
			Ordered: true,
		},
	}
	grpcDestinations = Table{
		{
			Type: "grpc", Settings: keys[settings.GRPC](),
			Package: "grpc", Constructor: "New", Library: grpcLibrary,
			Check: checks((*Checker).grpc), Arguments: typed(grpcArguments),
			SendsRequests: true,
		},
	}
)

func grpcListenArguments(k *settings.GRPCListen) []Argument {
	return append([]Argument{DescriptorSet{&k.Descriptors}}, guards(k.TLS, k.Auth)...)
}

func grpcSubscribeArguments(k *settings.GRPCSubscribe) []Argument {
	return []Argument{DescriptorSet{&k.Descriptors}}
}

func grpcArguments(k *settings.GRPC) []Argument { return []Argument{DescriptorSet{&k.Descriptors}} }

func (c *Checker) grpcListen(k *settings.GRPCListen) {
	c.tlsServer(c.sourceOf(k), &k.TLS, false)
	c.unsigned(k.Auth)
	if k.Auth != nil && k.Auth.APIKey != nil {
		c.Ignored("on type grpc, whose calls have no query", &k.Auth.APIKey.Query)
	}
	if !c.Has(&k.DescriptorSet) {
		c.Refuse("needs descriptor_set", &k.Services)
	}
}

func (c *Checker) grpcSubscribe(k *settings.GRPCSubscribe) {
	c.grpcMethod(&k.GRPCMethod)
	for i, h := range k.Headers {
		c.metadata(&k.Headers[i].Name)
		if !tmpl.Literal(h.Value) {
			c.Errorf(&k.Headers[i].Value, "headers.%s cannot depend on a message", h.Name)
		}
	}
}

func (c *Checker) grpc(k *settings.GRPC) {
	c.grpcMethod(&k.GRPCMethod)
	for i, h := range k.Headers {
		if !strings.EqualFold(h.Name, "Content-Type") { // it can say that the body is protobuf
			c.metadata(&k.Headers[i].Name)
		}
	}
}

func (c *Checker) grpcMethod(m *settings.GRPCMethod) {
	c.tlsClient(m.TLS)
	service, _, err := protoset.Split(m.Method)
	if err != nil && c.Known(&m.Method) {
		c.Errorf(&m.Method, "%v", err)
	}
	if c.Has(&m.DescriptorSet) {
		c.Ignored("beside descriptor_set", &m.Reflection)
	} else if c.Known(&m.Reflection) && !*m.Reflection && service != protoset.Relay {
		c.Refuse("cannot be false without descriptor_set", &m.Reflection)
	}
}

var reservedMetadata = regexp.MustCompile(`^(?i:grpc-.*|content-type|user-agent|te)$`)

func (c *Checker) metadata(name *string) {
	if reservedMetadata.MatchString(*name) {
		c.Errorf(name, "%s belongs to gRPC, and cannot be set", *name)
	}
}
