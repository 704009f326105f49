//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

func TestProfilingWalkthrough(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl", "curl")
	const slow = "order.jq:4"
	p := &project{T: t, dir: t.TempDir()}
	p.walk("guides/profiling", freePorts(t)...)
	p.contains(dearestLine(p, p.read("cpu.pprof")), slow)

	out, _ := p.run(0, hikyakuc, "bench", "--messages", "samples.jsonl", "--time", "500ms", "--json")
	var report benchReport
	p.must(json.Unmarshal([]byte(out), &report))
	if len(report.Lines) == 0 || report.Lines[0].At != slow || report.DeadLetters > 0 {
		t.Errorf("bench: %+v", report)
	}
}

// dearestLine returns the line of jq that is innermost in the most samples of a profile.
func dearestLine(p *project, data string) (dearest string) {
	parsed, err := profile.ParseData([]byte(data))
	p.must(err)
	samples := map[string]int64{}
	for _, sample := range parsed.Sample {
		var stack []profile.Line
		for _, location := range sample.Location {
			stack = append(stack, location.Line...)
		}
		if i := slices.IndexFunc(stack, func(l profile.Line) bool { return strings.HasSuffix(l.Function.Filename, ".jq") }); i >= 0 {
			place := fmt.Sprint(stack[i].Function.Filename, ":", stack[i].Line)
			if samples[place] += sample.Value[0]; samples[place] > samples[dearest] {
				dearest = place
			}
		}
	}
	return dearest
}
