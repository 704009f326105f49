// Package tracing exports a relay's spans over OTLP/HTTP.
//
// Spans are sent in the background, and dropped if the collector does not keep
// up. Their texts are masked. Neither OpenTelemetry's global provider nor a
// context leads to the provider here, so no library's spans are exported: those
// of Genkit hold prompts.
package tracing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	queuedSpans = 16384
	// flushPatience is how long the end of a relay waits for the collector.
	flushPatience = 2 * time.Second
)

// New returns the export of traces, not yet running. Without an endpoint it does nothing.
func New(s settings.OTel) relay.Tracing {
	t := &tracing{settings: s}
	headers := append(headersFromEnvironment(), s.Headers...) // the later wins
	t.collector.headers.Store(&headers)
	return t
}

type tracing struct {
	settings  settings.OTel
	collector collector
}

func (t *tracing) Open(h *driver.Host) error {
	url, err := t.settings.TracesURL()
	if url == "" || disabled() {
		return err
	}
	for _, header := range headersFromEnvironment() {
		if hop.KindOf(message.CanonicalName(header.Name)) == hop.Credential {
			h.Masker.Add("OTEL_EXPORTER_OTLP_HEADERS", header.Value)
		}
	}
	t.collector.open(h, url)
	exporter, err := otlptrace.New(h.Work, &t.collector)
	if err != nil {
		return err
	}
	options := []sdktrace.TracerProviderOption{
		sdktrace.WithBatcher(exporter, sdktrace.WithMaxQueueSize(queuedSpans), sdktrace.WithBatchTimeout(time.Second)),
		sdktrace.WithResource(resource.NewSchemaless(
			attribute.String("service.name", strings.ToValidUTF8(cmp.Or(t.settings.ServiceName, serviceFromEnvironment(), "hikyaku"), "")),
			attribute.String("service.version", version.Version),
			attribute.String("hikyaku.relay", h.RelayName),
		)),
	}
	if ratio := t.settings.SampleRatio; ratio != nil { // otherwise the SDK reads OTEL_TRACES_SAMPLER
		options = append(options, sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.TraceIDRatioBased(*ratio))))
	}
	provider := sdktrace.NewTracerProvider(options...)
	h.Tracer = &tracer{provider.Tracer("hikyaku"), h.Masker}
	h.OnClose(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, flushPatience)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			h.Log.Warn("the last spans were not exported", "error", err, "help", "check observability.otel and the collector")
		}
	})
	return nil
}

func (t *tracing) Reload(next relay.Tracing) {
	t.collector.headers.Store(next.(*tracing).collector.headers.Load())
}
