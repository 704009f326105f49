package settings

import (
	"errors"
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

// Observability is what a relay tells about itself.
type Observability struct {
	// The log on stderr.
	Logs Logs `key:"logs"`
	// OpenTelemetry traces.
	OTel OTel `key:"otel"`
	// Metrics on the admin API.
	Metrics Metrics `key:"metrics"`
}

// Logs is the log on stderr.
type Logs struct {
	// The least severe level written.
	Level string `key:"level" enum:"debug info warn error" default:"info"`
	// The format of each line. Default: text on a terminal, and otherwise json.
	Format string `key:"format" enum:"json text"`
}

// Metrics is the metrics on the admin API.
type Metrics struct {
	// Serve /metrics. If false, no metrics code is linked.
	Prometheus *bool `key:"prometheus,fixed" default:"true"`
}

// OTel is the export of traces, over OTLP/HTTP.
type OTel struct {
	// The collector: a URL, to which /v1/traces is added, or host:port. If it is empty there are no traces.
	Endpoint string `key:"endpoint" is:"host"`
	// Reach a host:port without TLS.
	Insecure bool `key:"insecure"`
	// Headers for the collector, such as its API key.
	Headers Map[string] `key:"headers" is:"header"`
	// The service that spans belong to. Default: OTEL_SERVICE_NAME, or else hikyaku.
	ServiceName string `key:"service_name"`
	// The share of traces that are kept, from 0 to 1. A caller's own sampling decision overrides it. Default: as
	// OTEL_TRACES_SAMPLER says, or else 1.
	SampleRatio *float64 `key:"sample_ratio" max:"1"`
}

// TracesURL returns where spans are sent, which is empty if the endpoint is.
func (o OTel) TracesURL() (string, error) {
	text := o.Endpoint
	switch {
	case text == "":
		return "", nil
	case strings.Contains(text, "://"):
	case o.Insecure:
		text = "http://" + text
	default:
		text = "https://" + text
	}
	if scalar.URL(text, []string{"http", "https"}) != nil {
		return "", errors.New("must be an http or https URL, or host:port, such as collector:4318")
	}
	u, _ := url.Parse(text)
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/v1/traces") + "/v1/traces"
	return u.String(), nil
}
