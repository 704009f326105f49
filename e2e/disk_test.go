package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// diskSpec sends a message to each destination that its path names.
const diskSpec = `
version: 1
name: disk
secrets: {TOKEN: env:TOKEN}
defaults:
  timeout: "{{env.TIMEOUT}}"
  retry: {attempts: 2, backoff: 5ms}
  circuit_breaker: {open_for: 100ms}
sources:
  - {name: in, type: http, listen: "127.0.0.1:0", path: /, ack: "{{env.ACK}}", ordering: {key: "{{.json.k}}"}}
  - {name: once, type: http, listen: "127.0.0.1:0", path: /once/, ack: accepted, dedupe: {key: "{{.json.k}}"}}
destinations:
  - {name: a, type: http, url: "{{env.A}}"}
  - {name: b, type: http, url: "{{env.B}}"}
  - {name: held, type: http, url: "{{env.HELD}}", hold: {max_age: "{{env.MAX_AGE}}"}}
routes:
  - {name: a, from: [in], filter: msg.subject.contains("/a"), to: [a]}
  - {name: b, from: [in, once], filter: msg.subject.contains("/b"), to: [b]}
  - name: held
    from: [in]
    filter: msg.subject.contains("/held")
    transforms: [{headers: {set: {X-Token: "{{secrets.TOKEN}}"}}}]
    to: [held]
dead_letter: {type: file, path: "{{env.DEAD}}"}
buffer: {type: disk, path: "{{env.BUFFER}}", size: "{{env.SIZE}}"}
server: {admin: {listen: "127.0.0.1:0"}, shutdown_grace: "{{env.GRACE}}"}
`

// diskPipeSpec shares no name with diskSpec.
const diskPipeSpec = `
version: 1
name: disk-pipe
sources: [{name: lines, type: stdin}]
destinations: [{name: out, type: stdout, format: body}]
routes: [{name: all, from: [lines], to: [out]}]
dead_letter: {type: file, path: "{{env.DEAD}}"}
buffer: {type: disk, path: "{{env.BUFFER}}", size: 500}
server: {admin: {disabled: true}}
`

// A diskRelay can be started again on the same files.
type diskRelay struct {
	spec string // if empty, diskSpec
	*rig.Process
	t          *testing.T
	env        rig.Env
	url        string
	a, b, held *rig.Sink
}

func newDiskRelay(t *testing.T, env rig.Env) *diskRelay {
	t.Parallel()
	d, dir := &diskRelay{t: t, a: rig.NewSink(t), b: rig.NewSink(t), held: rig.NewSink(t)}, t.TempDir()
	d.env = merged(rig.Env{
		"A": d.a.URL, "B": d.b.URL, "HELD": d.held.URL, "TOKEN": "MARKER-token", "ACK": "accepted",
		"BUFFER": filepath.Join(dir, "buffer.db"), "DEAD": filepath.Join(dir, "dead.jsonl"),
		"TIMEOUT": "1h", "MAX_AGE": "1h", "SIZE": "10000", "GRACE": "2s",
	}, env)
	return d
}

func (d *diskRelay) start() *diskRelay {
	d.t.Helper()
	d.Process = rig.Build(d.t, cmp.Or(d.spec, diskSpec)).Start(d.t, rig.Options{Env: d.env})
	d.url = d.URL("in")
	return d
}

func (d *diskRelay) accept(path, body string) string {
	d.t.Helper()
	return answered(d.t, rig.Post(d.t, d.url+path, body), 202, "accepted")
}

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}

// bufferFiles returns the paths in the buffer that match a pattern.
func (d *diskRelay) bufferFiles(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(d.env["BUFFER"], pattern))
	testkit.Must(d.t, err)
	return paths
}

// stored returns all that the buffer's files hold.
func (d *diskRelay) stored() (all string) {
	for _, path := range d.bufferFiles("*") {
		data, _ := os.ReadFile(path) // the relay may have just deleted it
		all += string(data)
	}
	return all
}

func (d *diskRelay) deadLetters() []envelope { return envelopes(d.t, readFile(d.t, d.env["DEAD"])) }

func (d *diskRelay) awaitEmpty() { d.AwaitMetric("hikyaku_buffer_bytes", 0) }

func TestDiskResumesOnlyWhatIsUnfinished(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	d.b.Script(rig.Never)
	id := d.accept("/a/b", "both")
	d.b.Await(1)
	d.AwaitMetric(`hikyaku_delivery_attempts_total{destination="a",endpoint="a",outcome="ok"}`, 1)
	for range 3 { // their commits come after that of a's success
		d.accept("/nowhere", "x")
	}
	d.Kill()
	d.b.Script(rig.Reply{})
	d.start().awaitEmpty()
	equal(t, "id after the restart", d.b.Await(2)[1].Header.Get("Idempotency-Key"), id)
	equal(t, "sent to the one that had it", len(d.a.Requests()), 1)
	equal(t, "dead letters", len(d.deadLetters()), 0)
}

func TestDiskKeepsWhatShutdownInterrupts(t *testing.T) {
	d := newDiskRelay(t, rig.Env{"ACK": "delivered"}).start()
	d.a.Script(rig.Reply{}, rig.Never)
	answered(t, rig.Post(t, d.url+"/a", "early"), 200, "delivered")
	first := rig.PostLater(t, d.url+"/a", `{"k":1,"n":1}`)
	d.a.Await(2)
	d.AwaitMetric("hikyaku_queue_depth", 1)
	second := rig.PostLater(t, d.url+"/a", `{"k":1,"n":2}`)
	d.AwaitMetric("hikyaku_queue_depth", 2)
	equal(t, "exit status", d.Stop().Status, 0)
	answered(t, first(), 202, "accepted")
	answered(t, second(), 202, "accepted")
	d.a.Script(rig.Reply{})
	d.start().awaitEmpty()
	equal(t, "after the restart", d.a.Bodies()[2:], []string{`{"k":1,"n":1}`, `{"k":1,"n":2}`})
	equal(t, "dead letters", len(d.deadLetters()), 0)
}

func TestDeadDestinationFillsHalfTheDisk(t *testing.T) {
	d := newDiskRelay(t, rig.Env{"SIZE": "20"}).start()
	held, open := gate()
	d.a.Script(held)
	for range 10 {
		d.accept("/a", "x")
	}
	d.a.Await(10)
	answered(t, rig.Post(t, d.url+"/a", "x"), 503, "busy")
	d.accept("/b", "x")
	d.b.Await(1)
	open()
	d.awaitEmpty()
	d.accept("/a", "x")
}

func TestBacklogBeyondMemoryLetsOthersPass(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	held, open := gate()
	d.a.Script(held)
	for range 40 { // more than a relay keeps in memory
		d.accept("/a", strings.Repeat("x", 1<<20))
	}
	d.accept("/b", "x")
	d.b.Await(1)
	open()
	d.awaitEmpty()
	equal(t, "delivered", len(d.a.Requests()), 40)
	testkit.Eventually(t, "the buffer to shrink", func() bool { return len(d.stored()) < 1<<20 })
	d.accept("/b", "x")
	d.b.Await(2)
}

func TestBacklogOfWhatTheSpecLacksIsDeadLettered(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	d.a.Script(rig.Never)
	d.held.Script(rig.Reply{Code: 503})
	d.accept("/held", "held")
	d.AwaitMetric("hikyaku_queue_depth", 0)
	d.accept("/a", "queued")
	d.Kill()
	input := numbered(3000)
	r := rig.Build(t, diskPipeSpec).Run(t, rig.Options{Env: d.env, Stdin: input})
	equal(t, "exit status", r.Status, 0)
	equal(t, "output", r.Stdout, input)
	var dead []string
	for _, e := range d.deadLetters() {
		dead = append(dead, e.text()+" "+e.Attributes.DLQ.Reason+" "+e.Attributes.DLQ.Destination)
	}
	equal(t, "dead letters", sorted(dead), []string{"held delivery held", "queued delivery a"})
}

func TestDamagedBufferIsKeptAndNamed(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	d.a.Script(rig.Never)
	for range 30 {
		d.accept("/a", strings.Repeat("x", 2000))
	}
	second := rig.Build(t, diskSpec).Run(t, rig.Options{Env: d.env})
	contains(t, "a second relay's log", second.Stderr, "another process")
	d.Kill()
	path := only(t, d.bufferFiles("to.a.*"))
	whole := readFile(t, path)
	for name, damaged := range map[string]string{
		"cut": whole[:20000], "cut in its header": whole[:100],
		"zeroed": whole[:8192] + strings.Repeat("\x00", len(whole)-8192), "not a buffer": strings.Repeat("text\n", 5000),
	} {
		if name == "not a buffer" {
			d.env["BUFFER"] = filepath.Join(t.TempDir(), "text")
			path = d.env["BUFFER"]
		}
		testkit.Must(t, os.WriteFile(path, []byte(damaged), 0o600))
		r := rig.Build(t, diskSpec).Run(t, rig.Options{Env: d.env})
		equal(t, name+": exit status", r.Status, 3)
		contains(t, name+": log", r.Stderr, d.env["BUFFER"], "damaged", "hikyakuc buffer export")
		equal(t, name+": kept", readFile(t, path) == damaged, true)
	}
}

func TestUnreadableMessageIsSetAside(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	d.a.Script(rig.Never)
	d.accept("/a", "spoilt")
	d.accept("/a", "sound")
	d.a.Await(2)
	d.Kill()
	path := only(t, d.bufferFiles("to.a.*"))
	testkit.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(readFile(t, path), "spoilt", "SPOILT")), 0o600))
	d.a.Script(rig.Reply{})
	d.start().awaitEmpty()
	equal(t, "delivered", d.a.Bodies()[2:], []string{"sound"})
	contains(t, "log", d.Stop().Stderr, "set aside")
	contains(t, "file", readFile(t, only(t, d.bufferFiles("*.unreadable"))), "SPOILT")
}

func TestFullVolumeRefusesAndLosesNothing(t *testing.T) {
	prlimit := testkit.Need(t, "prlimit", "util-linux")
	d := newDiskRelay(t, nil).start()
	d.a.Script(rig.Never)
	testkit.Must(t, exec.Command(prlimit, "--fsize=1048576", "--pid", strconv.Itoa(d.PID())).Run())
	accepted := 0
	for ; ; accepted++ {
		if a := rig.Post(t, d.url+"/a", strings.Repeat("x", 50000)); a.Code != 202 {
			answered(t, a, 503, "failed")
			break
		}
	}
	d.a.Await(accepted)
	r := d.Stop()
	equal(t, "exit status", r.Status, 0)
	contains(t, "log", r.Stderr, "cannot be written", d.env["BUFFER"])
	d.a.Script(rig.Reply{})
	d.start().awaitEmpty()
	equal(t, "sent before and after the restart", len(d.a.Requests()), 2*accepted)
}

func TestStuckDestinationGetsTheRoomThatAnotherGivesUp(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	held, open := gate()
	d.a.Script(held)
	d.b.Script(rig.Never, rig.Reply{})
	large := strings.Repeat("x", 1<<20)
	d.accept("/b", "hangs")
	for range 12 { // half of what a relay keeps in memory
		d.accept("/a", large)
	}
	d.accept("/b", large)
	d.accept("/held", "comes after it")
	d.held.Await(1)
	open()
	d.b.Await(2)
}

func TestDedupeKeepsTheKeyOfAMessageOnDisk(t *testing.T) {
	d := newDiskRelay(t, nil).start()
	d.b.Script(rig.Never)
	d.accept("/once/b", `{"k":1}`)
	answered(t, rig.Post(t, d.url+"/once/b", `{"k":1}`), 200, "duplicate")
	d.b.Await(1)
	equal(t, "exit status", d.Stop().Status, 0)
	equal(t, "sent", len(d.b.Requests()), 1)
	d.start().Kill()
	answered(t, rig.Post(t, d.start().url+"/once/b", `{"k":1}`), 200, "duplicate")
}
