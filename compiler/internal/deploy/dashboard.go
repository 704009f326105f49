package deploy

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
)

// A graph is one panel of the dashboard. Its unit is one of Grafana's.
type graph struct{ title, unit, expr, legend string }

func (m monitored) graphs() []graph {
	rate := func(by, metric string, more ...string) string {
		return fmt.Sprintf("sum by (%s) (rate(%s[$__rate_interval]))", by, m.series(metric, more...))
	}
	all := []graph{
		{"Received", "cps", rate("source", "messages_received_total"), "{{source}}"},
		{"Finished, by outcome", "cps", rate("status", "messages_acked_total"), "{{status}}"},
		{"Sent", "cps", rate("destination", "delivery_attempts_total", `outcome="ok"`), "{{destination}}"},
		{"Failed attempts", "cps", rate("destination, outcome", "delivery_attempts_total", `outcome!="ok"`) + " > 0", "{{destination}}: {{outcome}}"},
		{"Time to send, 99th percentile", "s", "histogram_quantile(0.99, " + rate("destination, le", "delivery_duration_seconds_bucket") + ")", "{{destination}}"},
		{"Buffer in use", "percentunit", m.bufferUse(), "{{instance}}"},
		{"Refused or paused by a full buffer", "cps", rate("source", "backpressure_total"), "{{source}}"},
		{"Rejected input", "cps", rate("source, reason", "messages_rejected_total"), "{{source}}: {{reason}}"},
	}
	if m.waits() {
		all = append(all, graph{"Oldest wait", "s", "max by (destination) (" + m.series("oldest_waiting_seconds") + ")", "{{destination}}"})
	}
	if m.KeepsDeadLetters() {
		all = append(all, graph{"Dead letters in ten minutes", "short", m.deadLetters("stored"), "{{destination}}"})
	}
	return all
}

// writeDashboard writes Grafana's JSON model, in two columns.
func (m monitored) writeDashboard(w io.Writer) error {
	type object = map[string]any
	const width, height = 12, 8
	source := object{"type": "prometheus", "uid": "${datasource}"}
	var panels []object
	for i, g := range m.graphs() {
		panels = append(panels, object{
			"id": i + 1, "type": "timeseries", "title": g.title, "datasource": source,
			"gridPos":     object{"x": i % 2 * width, "y": i / 2 * height, "w": width, "h": height},
			"fieldConfig": object{"defaults": object{"unit": g.unit, "min": 0}, "overrides": []object{}},
			"targets":     []object{{"refId": "A", "datasource": source, "expr": g.expr, "legendFormat": g.legend}},
		})
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(object{
		// A uid has at most 40 characters. The sum keeps apart long names, and deployments of one spec.
		"uid":   fmt.Sprintf("%.31s-%08x", dnsName(m.Name), crc32.ChecksumIEEE([]byte(m.Name+m.selector))),
		"title": m.Name, "tags": []string{"hikyaku"}, "schemaVersion": 39, "refresh": "30s", "graphTooltip": 1,
		"time":       object{"from": "now-6h", "to": "now"},
		"templating": object{"list": []object{{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}}},
		"panels":     panels,
	})
}
