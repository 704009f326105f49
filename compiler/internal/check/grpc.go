package check

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// grpc applies the rules of the grpc drivers to a value. Package plan checks those that need descriptors.
func (c *checker) grpc(o *spec.Origin) {
	keys := endpointOf(o).Driver
	s, isSource := o.Field.(*settings.Source)
	if isSource {
		keys = s.Driver
	}
	switch keys := keys.(type) {
	case *settings.GRPCListen:
		c.tlsServer(s, &keys.TLS, false)
		c.unsigned(keys.Auth)
		if keys.Auth != nil && keys.Auth.APIKey != nil {
			c.ignored("on type grpc, whose calls have no query", &keys.Auth.APIKey.Query)
		}
		if !c.Has(&keys.DescriptorSet) {
			c.refuse("needs descriptor_set", &keys.Services)
		}
	case *settings.GRPCSubscribe:
		c.grpcMethod(&keys.GRPCMethod)
		for i, h := range keys.Headers {
			if c.metadata(&keys.Headers[i].Name); !tmpl.Literal(h.Value) {
				c.errorf(&keys.Headers[i].Value, "headers.%s cannot depend on a message", h.Name)
			}
		}
	case *settings.GRPC:
		c.grpcMethod(&keys.GRPCMethod)
		for i, h := range keys.Headers {
			if !strings.EqualFold(h.Name, "Content-Type") { // it can say that the body is protobuf
				c.metadata(&keys.Headers[i].Name)
			}
		}
	}
}

func (c *checker) grpcMethod(m *settings.GRPCMethod) {
	c.tlsClient(m.TLS)
	service, _, err := protoset.Split(m.Method)
	if err != nil && c.known(&m.Method) {
		c.errorf(&m.Method, "%v", err)
	}
	if c.Has(&m.DescriptorSet) {
		c.ignored("beside descriptor_set", &m.Reflection)
	} else if c.known(&m.Reflection) && !*m.Reflection && service != protoset.Relay {
		c.refuse("cannot be false without descriptor_set", &m.Reflection)
	}
}

var reservedMetadata = regexp.MustCompile(`^(?i:grpc-.*|content-type|user-agent|te)$`)

func (c *checker) metadata(name *string) {
	if reservedMetadata.MatchString(*name) {
		c.errorf(name, "%s belongs to gRPC, and cannot be set", *name)
	}
}
