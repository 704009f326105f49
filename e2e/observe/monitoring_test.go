package observe

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const watchedSpec = `
version: 1
name: shop
server: { admin: { listen: "127.0.0.1:0" } }
buffer: { type: disk, path: buffer, max_bytes: 100MiB }
sources: [{ name: in, type: http, listen: "127.0.0.1:0", max_body_bytes: 1KiB }]
destinations: [{ name: ledger, type: http, url: "{{env.SINK}}", on_outage: wait }]
dead_letter: { type: file, path: dead.jsonl }
routes: [{ name: all, from: [in], to: [ledger] }]
`

func deployed(t *testing.T, spec, format string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hikyaku.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(spec), 0o600))
	relay, _, err := compiler.Load([]string{path}, compiler.Options{})
	testkit.Must(t, err)
	var out strings.Builder
	testkit.Must(t, relay.Deploy(&out, format, compiler.DeployOptions{}))
	return out.String()
}

// promtool runs a command in a folder that has the files.
func promtool(t *testing.T, files map[string]string, args ...string) {
	t.Helper()
	cmd := exec.Command(testkit.Need(t, "promtool", "prometheus"), args...)
	cmd.Dir = t.TempDir()
	for name, text := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600))
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAlertsFireOnlyOnTheirFaults(t *testing.T) {
	const (
		ok     = `delivery_attempts_total{destination="ledger",outcome="ok",`
		failed = `delivery_attempts_total{destination="ledger",outcome="retryable",`
		stored = `dlq_total{destination="ledger",outcome="stored",`
	)
	type series = map[string]string
	healthy := series{
		"queue_depth{": "1x90", "buffer_bytes{": "1000x90", ok: "0+5x90", failed: "0+1x90", stored: "3x90",
		`oldest_waiting_seconds{destination="ledger",`: "0x90", `backpressure_total{source="in",`: "0x90", `messages_received_total{source="in",`: "0+5x90",
	}
	tests := "rule_files: [rules.yaml]\ntests:\n"
	for _, c := range []struct {
		fires   string // at minute 70
		changes series
	}{
		{"", nil},
		{"", series{ok: "9x90", failed: "0x66 1x30"}}, // one failure
		{"RelayDown", series{"queue_depth{": "1x30"}},
		{"DestinationOutage", series{ok: "0+5x50 250x40"}},
		{"OldestWait", series{`oldest_waiting_seconds{destination="ledger",`: "0x50 0+60x40"}},
		{"DeadLetters", series{stored: "_x68 1x20"}}, // the first
		{"DeadLetters", series{stored: "3x66 4x20"}},
		{"DeadLettersNotStored", series{`dlq_total{destination="ledger",outcome="failed",`: "_x68 1x20"}},
		{"BufferFilling", series{"buffer_bytes{": "0x50 45000000x40"}},
		{"BufferFull", series{`backpressure_total{source="in",`: "0x50 0+9x40"}},
		{"SourceSilent", series{`messages_received_total{source="in",`: "0+5x5 25x85"}},
	} {
		all := maps.Clone(healthy)
		maps.Copy(all, c.changes)
		tests += "  - interval: 1m\n    input_series:\n"
		tests += "      - { series: 'hikyaku_buffer_bytes{job=\"other\"}', values: 99000000x90 }\n"
		for name, values := range all {
			tests += fmt.Sprintf("      - { series: 'hikyaku_%sjob=\"shop\"}', values: %s }\n", name, values)
		}
		want := ""
		if c.fires != "" {
			want = fmt.Sprintf(`{ labels: '{alertname="Hikyaku%s"}', value: 1 }`, c.fires)
		}
		tests += "    promql_expr_test:\n      - { expr: 'count by (alertname) (ALERTS{alertstate=\"firing\"})', eval_time: 70m, exp_samples: [" + want + "] }\n"
	}
	promtool(t, map[string]string{"rules.yaml": deployed(t, watchedSpec, "prometheus"), "tests.yaml": tests}, "test", "rules", "tests.yaml")
}

func TestMonitoringNamesOnlyMetricsThatExist(t *testing.T) {
	dashboard := deployed(t, watchedSpec, "grafana")
	var model struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	testkit.Must(t, json.Unmarshal([]byte(dashboard), &model))
	queries := "groups:\n  - name: panels\n    rules:\n"
	for i, panel := range model.Panels {
		queries += fmt.Sprintf("      - { record: panel%d, expr: %q }\n", i, strings.ReplaceAll(panel.Targets[0].Expr, "$__rate_interval", "5m"))
	}
	promtool(t, map[string]string{"rules.yaml": queries}, "check", "rules", "rules.yaml")

	// Dead letters and rejections are counted from the first of each.
	sink := rig.NewSink(t, rig.Reply{Code: 400})
	p := rig.Build(t, watchedSpec).Start(t, rig.Options{Env: rig.Env{"SINK": sink.URL}})
	rig.Post(t, p.URL("in"), "{}")
	rig.Post(t, p.URL("in"), strings.Repeat("x", 2000))
	p.AwaitMetric(`hikyaku_dlq_total{destination="ledger",outcome="stored"}`, 1)
	served := rig.Get(t, p.Admin()+"/metrics").Body

	inMemory := regexp.MustCompile(`(?m)^buffer:.*$`).ReplaceAllString(watchedSpec, "")
	written := dashboard + deployed(t, watchedSpec, "prometheus") + deployed(t, inMemory, "prometheus")
	names := regexp.MustCompile(`hikyaku_\w+`).FindAllString(written, -1)
	if len(model.Panels) == 0 || len(names) == 0 {
		t.Fatalf("no metric is named in %s", written)
	}
	for _, name := range names {
		if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(served) {
			t.Errorf("the relay has no metric %s", name)
		}
	}
}
