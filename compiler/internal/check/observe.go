package check

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) otel(otel *settings.OTel) {
	if otel.Endpoint == "" {
		c.Ignored("without an endpoint", &otel.Insecure, &otel.Headers, &otel.ServiceName, &otel.SampleRatio)
		return
	}
	if _, err := otel.TracesURL(); err != nil && len(c.Of(&otel.Endpoint).Uses) == 0 {
		c.Errorf(&otel.Endpoint, "endpoint %v", err)
	}
	if otel.Insecure && strings.HasPrefix(otel.Endpoint, "https://") {
		c.Ignored("on an https URL", &otel.Insecure)
	}
}
