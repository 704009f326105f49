// Package kafka tests built relays against a stand-in for Kafka.
package kafka

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPromises(t *testing.T) {
	brokertest.Run(t, brokertest.Broker{
		Source:      `type: kafka, brokers: ["{{env.BROKER}}"], topic: events, group: relays`,
		Destination: `type: kafka, brokers: ["{{env.BROKER}}"], topic: events, key: "{{.json.n}}", batch: {max_wait: 10ms}`,
		Start: func(t *testing.T) brokertest.Server {
			c := kafkatest.Start(t, 4)
			return brokertest.Server{Env: rig.Env{"BROKER": c.Address}, Stop: c.Stop, Resume: c.Resume}
		},
		Stall: kafkatest.SessionTimeout + time.Second, Shares: true,
	})
}

// TestForeignClient has kcat write and read each compression. Its murmur2 is the Java client's, so a key keeps its partition.
func TestForeignClient(t *testing.T) {
	program, c := testkit.Need(t, "kcat", "kcat"), kafkatest.Start(t, 5)
	kcat := func(stdin string, args ...string) []string {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, program, append([]string{"-q", "-b", c.Address}, args...)...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("kcat %v: %v", args, err)
		}
		return slices.Sorted(slices.Values(rig.Lines(string(out))))
	}
	relay := rig.Build(t, `
version: 1
name: copier
sources: [{name: in, type: kafka, brokers: ["{{env.BROKER}}"], topic: events, group: "{{env.CODEC}}", start: earliest}]
destinations:
  - name: out
    type: kafka
    brokers: ["{{env.BROKER}}"]
    topic: "{{env.CODEC}}"
    compression: "{{env.CODEC}}"
    headers: {tenant_id: b}
routes: [{name: all, from: [in], to: [out]}]
server: {admin: {disabled: true}}
`)
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for _, codec := range codecs {
		kcat(fmt.Sprintf("%[1]s-1:%[2]s\n%[1]s-2:%[2]s\n", codec, strings.Repeat(codec, 50)),
			"-P", "-t", "events", "-K:", "-z", codec, "-X", "partitioner=murmur2", "-H", "tenant_id=a")
	}
	read := func(topic, format string) []string { return kcat("", "-C", "-t", topic, "-c", "10", "-f", format) }
	want := read("events", "%p %k %s\n")
	for _, codec := range codecs {
		if err := c.CreateTopic(codec, 5, nil); err != nil {
			t.Fatal(err)
		}
		relay.Start(t, rig.Options{Env: rig.Env{"BROKER": c.Address, "CODEC": codec}})
		if got := read(codec, "%p %k %s\n"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", codec, got, want)
		}
	}
	if got := read("none", "%h\n")[0]; !strings.HasPrefix(got, "Idempotency-Key=events-") || !strings.HasSuffix(got, ",tenant_id=b") {
		t.Errorf("the headers are %s", got)
	}
}
