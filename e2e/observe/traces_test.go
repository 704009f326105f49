package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const (
	traceID  = "0af7651916cd43dd8448eb211c80319c"
	parentID = "b7ad6b7169203331"
)

// exported returns the spans that a collector was sent for a service, in the order of their start.
func exported(t *testing.T, collector *rig.Sink, service string) (spans []*tracepb.Span) {
	for _, req := range collector.Requests() {
		equal(t, "the request", req.Method+" "+req.Target+" "+req.Header.Get("Content-Type"), "POST /v1/traces application/x-protobuf")
		var data tracepb.TracesData
		testkit.Must(t, proto.Unmarshal([]byte(req.Body), &data))
		for _, resource := range data.ResourceSpans {
			named := map[string]string{}
			for _, a := range resource.Resource.Attributes {
				named[a.Key] = a.Value.GetStringValue()
			}
			equal(t, "the service", named["service.name"], service)
			for _, scope := range resource.ScopeSpans {
				spans = append(spans, scope.Spans...)
			}
		}
	}
	slices.SortFunc(spans, func(a, b *tracepb.Span) int { return cmp.Compare(a.StartTimeUnixNano, b.StartTimeUnixNano) })
	return spans
}

// outline draws the spans below parent, with a ! after those that failed.
func outline(spans []*tracepb.Span, parent, indent string) (text string) {
	for _, s := range spans {
		if fmt.Sprintf("%x", s.ParentSpanId) != parent {
			continue
		}
		text += "\n" + indent + s.Name
		for _, a := range s.Attributes {
			text += " " + a.Key + "=" + cmp.Or(a.Value.GetStringValue(), fmt.Sprint(a.Value.GetIntValue()))
		}
		if s.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			text += " !"
		}
		text += outline(spans, fmt.Sprintf("%x", s.SpanId), indent+"  ")
	}
	return text
}

func TestSpansNestBelowTheCallers(t *testing.T) {
	t.Parallel()
	r, parent := start(t), "00-"+traceID+"-"+parentID+"-01"
	r.sink.Script(rig.Reply{Code: 503, Body: "not UTF-8: \xff"}, rig.Reply{}, rig.Reply{Code: 400})
	r.post(`{"n":1}`, "Idempotency-Key", "m1", "Traceparent", parent)
	r.post(`{"n":1}`, "Idempotency-Key", "m2", "Traceparent", parent)
	testkit.Contains(t, r.Stop().Read("dead.jsonl"), `"trace_id":"`+traceID)
	spans := exported(t, r.collector, "shop")
	equal(t, "the spans", outline(spans, parentID, ""), strings.ReplaceAll(`
~message ~id=m1 ~source=in
  ~deliver ~destination=ledger ~served_by=ledger
    ~hop ~destination=ledger ~outcome=ok ~attempts=2
      ~attempt ~destination=ledger ~endpoint=ledger ~attempt=1 ~status=503 !
      ~attempt ~destination=ledger ~endpoint=ledger ~attempt=2 ~status=200
~message ~id=m2 ~source=in !
  ~deliver ~destination=ledger !
    ~hop ~destination=ledger ~outcome=permanent ~attempts=1 !
      ~attempt ~destination=ledger ~endpoint=ledger ~attempt=1 ~status=400 !
  ~dead_letter ~id=m2 ~reason=delivery ~route=orders ~destination=ledger ~dlq.hop=dead_letter`, "~", "hikyaku."))
	for _, s := range spans {
		equal(t, "the trace", fmt.Sprintf("%x", s.TraceId), traceID)
	}
	attempts := slices.DeleteFunc(spans, func(s *tracepb.Span) bool { return s.Name != "hikyaku.attempt" })
	for i, req := range r.sink.Requests() {
		equal(t, "the header passed on", req.Header.Get("Traceparent"), fmt.Sprintf("00-%s-%x-01", traceID, attempts[i].SpanId))
	}
}

const silentSpec = `
version: 1
name: silent
server: {admin: {disabled: true}}
observability: {otel: {endpoint: "{{env.COLLECTOR}}"}}
sources: [{name: in, type: stdin}]
destinations: [{name: out, type: stdout}]
routes: [{name: all, from: [in], to: [out]}]
`

func TestVariablesOfOpenTelemetryApplyWhereTheSpecIsSilent(t *testing.T) {
	t.Parallel()
	run := func(env rig.Env) *rig.Sink {
		collector := rig.NewSink(t)
		env["COLLECTOR"] = collector.URL
		rig.Build(t, silentSpec).Run(t, rig.Options{Env: env, Stdin: "a line\n"})
		return collector
	}
	collector := run(rig.Env{"OTEL_SERVICE_NAME": "named", "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20x, x-team=a"})
	if spans, h := exported(t, collector, "named"), collector.Await(1)[0].Header; len(spans) == 0 || h.Get("Authorization") != "Bearer x" || h.Get("X-Team") != "a" {
		t.Errorf("%d spans came with %v", len(spans), h)
	}
	for name, text := range map[string]string{"OTEL_SDK_DISABLED": "true", "OTEL_TRACES_SAMPLER": "always_off"} {
		equal(t, "exports under "+name, len(run(rig.Env{name: text}).Requests()), 0)
	}
}

func TestSamplingFollowsTheCallerAndThenTheRatio(t *testing.T) {
	t.Parallel()
	for ratio, want := range map[string][]string{"0": {"sampled"}, "1": {"sampled", "malformed"}} {
		r := start(t, "RATIO", ratio)
		r.post(`{"n":1}`, "Idempotency-Key", "sampled", "Traceparent", "00-"+traceID+"-"+parentID+"-01")
		r.post(`{"n":1}`, "Idempotency-Key", "unsampled", "Traceparent", "00-"+traceID+"-"+parentID+"-00")
		r.post(`{"n":1}`, "Idempotency-Key", "malformed", "Traceparent", "junk")
		r.Stop()
		var got []string
		for _, s := range exported(t, r.collector, "shop") {
			if s.Name == "hikyaku.message" {
				got = append(got, s.Attributes[0].Value.GetStringValue())
			}
		}
		equal(t, "traced at ratio "+ratio, got, want)
	}
}

func TestSpansAreSentAgainToABusyCollector(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.collector.Script(rig.Reply{Code: 503}, rig.Reply{})
	fmt.Fprintln(r.Stdin, "a line")
	requests := r.collector.Await(2)
	equal(t, "the second request", requests[1].Body, requests[0].Body)
}

func TestSilentCollectorHoldsNothingUp(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.collector.Script(rig.Never)
	r.post(`{"n":1}`)
	r.collector.Await(1)
	equal(t, "status", r.post(`{"n":1}`).Code, 200)
	equal(t, "exit status", r.Stop().Status, 0)
}
