package deploy

import (
	"fmt"
	"io"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// bufferAlarm is below one half, at which the messages for a broken destination are refused.
const bufferAlarm = 0.4

type alert struct{ name, expr, lasts, severity, summary string }

func (m monitored) alerts() []alert {
	attempts := func(outcome string) string {
		return fmt.Sprintf("sum by (destination) (rate(%s[5m])) > 0", m.series("delivery_attempts_total", outcome))
	}
	all := []alert{
		{"HikyakuRelayDown", "absent(" + m.series("queue_depth") + ")", "5m", "critical", "No replica reports metrics."},
		{
			"HikyakuDestinationOutage", attempts(`outcome!="ok"`) + " unless " + attempts(`outcome="ok"`), "5m", "critical",
			"Every attempt to send to {{ $labels.destination }} fails.",
		},
	}
	if m.waits() {
		all = append(all, alert{
			"HikyakuOldestWait", "max by (destination) (" + m.series("oldest_waiting_seconds") + ") > 900", "1m", "critical",
			"A message for {{ $labels.destination }} has waited {{ $value | humanizeDuration }}.",
		})
	}
	if m.KeepsDeadLetters() {
		all = append(all,
			alert{"HikyakuDeadLetters", m.deadLetters("stored") + " > 0", "0m", "warning", "Messages for {{ or $labels.destination \"a route\" }} became dead letters."},
			alert{"HikyakuDeadLettersNotStored", m.deadLetters("failed") + " > 0", "0m", "critical", "Dead letters for {{ or $labels.destination \"a route\" }} could not be stored."})
	}
	all = append(all,
		alert{"HikyakuBufferFilling", fmt.Sprintf("%s > %v", m.bufferUse(), bufferAlarm), "5m", "warning", "The buffer is {{ $value | humanizePercentage }} full."},
		alert{
			"HikyakuBufferFull", "sum by (source) (rate(" + m.series("backpressure_total") + "[2m])) > 0", "5m", "critical",
			"A full buffer refuses or pauses {{ $labels.source }}.",
		})
	for _, s := range m.Sources {
		if s.Type == "schedule" || s.Type == "stdin" { // their silence is no fault
			continue
		}
		received := m.series("messages_received_total", fmt.Sprintf("source=%q", s.Name))
		all = append(all, alert{
			"HikyakuSourceSilent", "sum by (source) (increase(" + received + "[30m])) == 0", "30m", "warning",
			"Nothing has come from {{ $labels.source }} for an hour.",
		})
	}
	return all
}

// writeAlerts writes a file of Prometheus rules.
func (m monitored) writeAlerts(w io.Writer) error {
	quote := func(text string) []byte { return value.AppendString(nil, text) } // JSON strings are YAML strings
	var b strings.Builder
	fmt.Fprintf(&b, "# Alerts for the relay whose metrics have the labels %s.\n", m.selector)
	for _, bound := range []any{&m.Buffer.Size, &m.Buffer.MaxBytes} {
		if o := m.Of(bound); o != nil && o.Uses != nil {
			fmt.Fprintf(&b, "# %s comes from the environment; check the number in HikyakuBufferFilling.\n", o.Path)
		}
	}
	fmt.Fprintf(&b, "groups:\n  - name: %s\n    rules:\n", quote("hikyaku-"+dnsName(m.Name)))
	for _, a := range m.alerts() {
		fmt.Fprintf(&b, "      - alert: %s\n        expr: |-\n          %s\n        for: %s\n", a.name, a.expr, a.lasts)
		fmt.Fprintf(&b, "        labels: { severity: %s, relay: %s }\n", a.severity, quote(m.Name))
		fmt.Fprintf(&b, "        annotations: { summary: %s }\n", quote(a.summary))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
