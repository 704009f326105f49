package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// URL returns http://host:port for the listener of a source.
func (p *Process) URL(source string) string {
	p.t.Helper()
	return p.listener("source", source)
}

// Admin returns http://host:port for the admin API.
func (p *Process) Admin() string {
	p.t.Helper()
	return p.listener("server", "admin")
}

func (p *Process) listener(kind, name string) string {
	p.t.Helper()
	for _, line := range Lines(p.Log()) {
		var record map[string]any
		if json.Unmarshal([]byte(line), &record) == nil && record["msg"] == "listening" && record[kind] == name {
			return fmt.Sprint("http://", record["address"])
		}
	}
	p.t.Fatalf("the log does not say where %s %q listens", kind, name)
	return ""
}

// Metrics returns each series by its text, such as hikyaku_unrouted_total{source="in"}.
// Labels are in alphabetical order.
func (p *Process) Metrics() map[string]float64 {
	p.t.Helper()
	series := map[string]float64{}
	for _, line := range Lines(Get(p.t, p.Admin()+"/metrics").Body) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			n, err := strconv.ParseFloat(line[i+1:], 64)
			testkit.Must(p.t, err)
			series[line[:i]] = n
		}
	}
	return series
}

// AwaitMetric waits until a series exists and has a value.
func (p *Process) AwaitMetric(series string, want float64) {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprint(series, " to be ", want), func() bool {
		got, ok := p.Metrics()[series]
		return ok && got == want
	})
}

// PeakMemory returns the most bytes that the running relay has had resident.
// It skips the test on a system without /proc.
func (p *Process) PeakMemory() int64 {
	p.t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	if !found {
		p.t.Skip("this system does not report peak memory")
	}
	var kib int64
	_, err := fmt.Sscan(rest, &kib)
	testkit.Must(p.t, err)
	return kib << 10
}
