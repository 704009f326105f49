package tracing

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const prefix = "hikyaku."

// A tracer is a [host.Tracer].
type tracer struct {
	otel   trace.Tracer
	masker *secret.Masker
}

// parentKey holds a [trace.SpanContext], where no library looks for one.
type parentKey struct{}

func (t *tracer) Message(ctx context.Context, m *message.Message) (context.Context, host.Span) {
	ctx, s := t.start(ctx, parentOf(m), "message", trace.SpanKindConsumer, "id", m.ID(), "source", m.Source)
	own := s.otel.SpanContext()
	m.Trace = &message.Trace{TraceID: own.TraceID().String(), SpanID: own.SpanID().String()}
	return ctx, s
}

// parentOf returns the span of m's sender, which is not valid if there is none.
func parentOf(m *message.Message) trace.SpanContext {
	carrier := propagation.MapCarrier{
		"traceparent": strings.Clone(m.Header.Get("Traceparent")),
		"tracestate":  strings.Clone(m.Header.Get("Tracestate")),
	}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func (t *tracer) Start(ctx context.Context, name string, attrs ...any) (context.Context, host.Span) {
	parent, _ := ctx.Value(parentKey{}).(trace.SpanContext)
	return t.start(ctx, parent, name, trace.SpanKindInternal, attrs...)
}

func (t *tracer) start(ctx context.Context, parent trace.SpanContext, name string, kind trace.SpanKind, attrs ...any) (context.Context, span) {
	s := span{tracer: t}
	_, s.otel = t.otel.Start(trace.ContextWithSpanContext(context.Background(), parent), prefix+name, trace.WithSpanKind(kind))
	s.set(attrs)
	return context.WithValue(ctx, parentKey{}, s.otel.SpanContext()), s
}

type span struct {
	tracer *tracer
	otel   trace.Span
}

func (s span) Inject(m *message.Message) {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), s.otel), carrier)
	m.Header = m.Header.Without("Tracestate")
	m.SetHeader("Traceparent", carrier["traceparent"])
	if state := carrier["tracestate"]; state != "" {
		m.SetHeader("Tracestate", state)
	}
}

func (s span) End(err error, attrs ...any) {
	s.set(attrs)
	if err != nil && s.otel.IsRecording() {
		s.otel.SetStatus(codes.Error, s.text(err.Error()))
	}
	s.otel.End()
}

// set leaves out empty texts, and the status of an attempt that had none.
func (s span) set(attrs []any) {
	for ; len(attrs) > 1 && s.otel.IsRecording(); attrs = attrs[2:] {
		key := attribute.Key(prefix + attrs[0].(string))
		switch v := attrs[1].(type) {
		case string:
			if v != "" {
				s.otel.SetAttributes(key.String(s.text(v)))
			}
		case int:
			if v != 0 || attrs[0] != "status" {
				s.otel.SetAttributes(key.Int(v))
			}
		}
	}
}

// text returns a masked copy. Protobuf refuses a whole batch for one string that is not UTF-8.
func (s span) text(text string) string {
	return strings.Clone(strings.ToValidUTF8(s.tracer.masker.Mask(text), "\ufffd"))
}
