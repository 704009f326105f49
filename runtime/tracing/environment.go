package tracing

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The variables that OpenTelemetry defines apply where the spec is silent.

func disabled() bool {
	return strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none"
}

// serviceFromEnvironment reads OTEL_SERVICE_NAME, and then OTEL_RESOURCE_ATTRIBUTES.
func serviceFromEnvironment() string {
	name, _ := resource.Environment().Set().Value("service.name")
	return name.AsString()
}

func headersFromEnvironment() (headers settings.Map[string]) {
	list := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"), os.Getenv("OTEL_EXPORTER_OTLP_HEADERS"))
	for pair := range strings.SplitSeq(list, ",") {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			continue
		}
		if decoded, err := url.PathUnescape(text); err == nil {
			text = decoded
		}
		headers = append(headers, settings.Entry[string]{Name: strings.TrimSpace(name), Value: strings.TrimSpace(text)})
	}
	return headers
}
