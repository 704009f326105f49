package check

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// observability applies the rules of logs, metrics and traces to a value.
func (c *checker) observability(o *spec.Origin) {
	otel, ok := o.Field.(*settings.OTel)
	if !ok {
		return
	}
	if otel.Endpoint == "" {
		c.ignored("without an endpoint", &otel.Insecure, &otel.Headers, &otel.ServiceName, &otel.SampleRatio)
		return
	}
	if _, err := otel.TracesURL(); err != nil && len(c.Of(&otel.Endpoint).Uses) == 0 {
		c.errorf(&otel.Endpoint, "endpoint %v", err)
	}
	if otel.Insecure && strings.HasPrefix(otel.Endpoint, "https://") {
		c.ignored("on an https URL", &otel.Insecure)
	}
}
