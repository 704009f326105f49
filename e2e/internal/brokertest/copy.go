package brokertest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// A Copy is a relay from a broker to itself.
type Copy struct {
	// Source, Destination and Stores are as for a [Broker]. The destination finds its server at {{env.OUT}}.
	Source, Destination, Stores string
	// Start returns a server with nothing of another test's on it.
	Start func(t *testing.T) Ends
}

// Ends are the two sides of a copy, as a client that is not the relay sees them.
type Ends struct {
	Env rig.Env
	// Down is a value for OUT at which nothing listens.
	Down string
	// Write sends messages to the source. It describes them as Read would, with all that their protocol has.
	Write func() []string
	// Read describes the messages that the destination has got, less the headers that a relay adds.
	Read func(n int) []string
}

// RunCopy checks that messages come out as they went in, by each way through a relay.
func RunCopy(t *testing.T, c Copy) {
	for _, way := range []struct {
		name string
		run  func(*copying)
	}{{"memory", throughMemory}, {"disk", throughDisk}, {"hold", throughHold}, {"replay", throughReplay}} {
		t.Run(way.name, func(t *testing.T) {
			r := &copying{T: t, Copy: c, ends: c.Start(t), dir: t.TempDir()}
			way.run(r)
			got := r.ends.Read(len(r.want))
			slices.Sort(got)
			slices.Sort(r.want)
			if !slices.Equal(got, r.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(r.want, "\n"))
			}
		})
	}
}

type copying struct {
	*testing.T
	Copy
	ends Ends
	dir  string
	want []string
}

// launch starts a relay that holds on disk, or one that is in memory and has a file of dead letters.
func (r *copying) launch(onDisk, destinationIsUp bool) *rig.Process {
	r.Helper()
	policy, storage := "", `dead_letter: {type: file, path: "{{env.DIR}}/dead.jsonl"}`
	if onDisk {
		policy, storage = "hold: {}, ", `buffer: {type: disk, path: "{{env.DIR}}/buffer"}`
	}
	env := rig.Env{"DIR": r.dir}
	maps.Copy(env, r.ends.Env)
	if !destinationIsUp {
		env["OUT"] = r.ends.Down
	}
	p := rig.Build(r, `
version: 1
name: copier
sources: [{name: in, `+r.Source+`}]
destinations: [{name: out, retry: {attempts: 1}, `+policy+r.Destination+`}]
routes: [{name: all, from: [in], to: [out]}]
stores: [`+r.Stores+`]
server: {admin: {listen: "127.0.0.1:0"}}
`+storage).Start(r, rig.Options{Env: env})
	testkit.Eventually(r, "the source to connect", func() bool { return connected(r, p) })
	return p
}

// write returns when the relay has finished with the messages, with a status.
func (r *copying) write(p *rig.Process, status string) {
	r.Helper()
	r.want = r.ends.Write()
	p.AwaitMetric(`hikyaku_messages_acked_total{source="in",status="`+status+`"}`, float64(len(r.want)))
}

func throughMemory(r *copying) { r.write(r.launch(false, true), "delivered") }

func throughDisk(r *copying) { r.write(r.launch(true, true), "delivered") }

func throughHold(r *copying) {
	p := r.launch(true, false)
	r.write(p, "delivered")
	p.Stop()
	r.launch(true, true)
}

func throughReplay(r *copying) {
	p := r.launch(false, false)
	r.write(p, "dead_lettered")
	p.Stop()
	letters, err := os.ReadFile(filepath.Join(r.dir, "dead.jsonl"))
	testkit.Must(r, err)
	results := rig.Post(r, r.launch(false, true).Admin()+"/v1/dlq/replay", string(letters)).Body
	if strings.Count(results, `"delivered"`) != len(r.want) {
		r.Fatalf("the replay gave %s", results)
	}
}
