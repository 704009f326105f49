package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// benchRelay builds a benchmark's spec, with more appended, and holds it to a size.
func benchRelay(t *testing.T, build func(testing.TB, string) *rig.Binary, name, more string, maxSize int64) *rig.Binary {
	t.Helper()
	if rig.Race {
		t.Skip("the race detector changes sizes and allocations")
	}
	spec, err := os.ReadFile("../bench/" + name)
	testkit.Must(t, err)
	relay := build(t, string(spec)+more)
	t.Logf("%d bytes, with %v", relay.Size, relay.Modules)
	if relay.Size > maxSize {
		t.Errorf("that is over %d bytes", maxSize)
	}
	return relay
}

// benchJob returns the benchmark's events, and what jq makes of them.
func benchJob(t *testing.T, count string) (events string, want []string) {
	t.Helper()
	data, err := exec.Command(testkit.Need(t, "python3", "python3"), "../bench/events.py", count).Output()
	testkit.Must(t, err)
	jq := exec.Command(testkit.Need(t, "jq", "jq"), "--compact-output", "--sort-keys", "--from-file", "../bench/peers/job.jq")
	jq.Stdin = strings.NewReader(string(data))
	out, err := jq.Output()
	testkit.Must(t, err)
	if len(out) == 0 {
		t.Fatal("jq kept no event")
	}
	return string(data), rig.Lines(string(out))
}

func TestPipeBenchmarkIsSmallAndAgreesWithJQ(t *testing.T) {
	t.Parallel()
	relay := benchRelay(t, rig.BuildNative, "pipe.yaml", "", 3_800_000)
	events, want := benchJob(t, "3000")
	equal(t, "output", rig.Lines(relay.Run(t, rig.Options{Stdin: events}).Stdout), want)

	collections := func(copies int) int {
		env := rig.Env{"GODEBUG": "gctrace=1", "GOGC": "10", "GOMAXPROCS": "1"}
		return strings.Count(relay.Run(t, rig.Options{Stdin: strings.Repeat(events, copies), Env: env}).Stderr, " ms clock")
	}
	if few, many := collections(2), collections(30); few == 0 || many > few+5 {
		t.Errorf("messages allocate: the collector ran %d times, and %d for 15 times the input", few, many)
	}
}

func TestWebhookBenchmarkIsSmallAndAgreesWithJQ(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, more string
		build      func(testing.TB, string) *rig.Binary
		maxSize    int64
	}{
		{"fasthttp", "", rig.BuildNative, 11_800_000},
		{"std", "", rig.BuildStandard, 10_950_000},
		{"std without metrics", "observability: {metrics: {prometheus: false}}\n", rig.BuildStandard, 8_700_000},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			relay, sink := benchRelay(t, c.build, "webhook.yaml", c.more, c.maxSize), rig.NewSink(t)
			equal(t, "links fasthttp", slices.Contains(relay.Modules, "github.com/valyala/fasthttp"), c.name == "fasthttp")
			events, want := benchJob(t, "200")
			p := relay.Start(t, rig.Options{Env: rig.Env{"RELAY_PORT": "0", "SINK_PORT": strings.TrimPrefix(sink.URL, "http://127.0.0.1:")}})
			for _, event := range rig.Lines(events) {
				equal(t, "status", rig.Post(t, p.URL("events"), event).Code, 200)
			}
			equal(t, "sent", sink.Bodies(), want)
			equal(t, "serves metrics", rig.Get(t, p.Admin()+"/metrics").Code == 200, c.more == "")
		})
	}
}
