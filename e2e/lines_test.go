package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const pipeSpec = `
version: 1
name: pipe
sources: [{name: in, type: stdin, format: "{{env.IN}}", max_body_bytes: 2MiB}]
destinations:
  - {name: out, type: stdout, format: "{{env.OUT}}"}
  - {name: copy, type: file, path: new/copy.jsonl}
routes:
  - {name: out, from: [in], to: [out]}
  - {name: copy, from: [in], to: [copy]}
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {disabled: true}, shutdown_grace: "{{env.GRACE}}"}
`

func pipe(input string, env rig.Env) rig.Options {
	return rig.Options{Stdin: input, Env: merged(rig.Env{"IN": "body", "OUT": "body", "GRACE": "1m"}, env)}
}

func newPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return reader, writer
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{
		"clean":            "{\"a\":1}\né\n",
		"byte-order mark":  "\ufeff{\"a\":1}\né\n",
		"CRLF":             "{\"a\":1}\r\né\r\n",
		"no final newline": "{\"a\":1}\né",
		"blank lines":      "\n{\"a\":1}\n \t\n\r\né\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Build(t, pipeSpec).Run(t, pipe(input, nil))
			equal(t, "output", r.Stdout, "{\"a\":1}\né\n")
			equal(t, "exit status", r.Status, 0)
		})
	}
}

func TestUTF16InputIsRefusedByName(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"\xff\xfe{\x00}\x00\n\x00", "\xfe\xff\x00{\x00}"} {
		r := rig.Build(t, pipeSpec).Run(t, pipe(input, nil))
		equal(t, "output", r.Stdout, "")
		equal(t, "exit status", r.Status, 3)
		contains(t, "the log", r.Stderr, "UTF-16")
	}
}

func TestCRLineEndsAreNamed(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]int{"{}\r{}\r": 1, strings.Repeat("{}\r", 1<<20): 1, "{}\r": 0, "{}\r\n{}\r\n": 0} {
		r := rig.Build(t, pipeSpec).Run(t, pipe(input, nil))
		equal(t, "warnings", strings.Count(r.Stderr, "CR line ends"), want)
	}
}

func TestOverlongLineIsReportedAndReadingGoesOn(t *testing.T) {
	t.Parallel()
	long, full := strings.Repeat("a", 1<<20)+"\n", strings.Repeat("b", 2<<20)+"\n"
	r := rig.Build(t, pipeSpec).Run(t, pipe(long+"c"+full+"short\n"+full+strings.Repeat("d", 5<<20), nil))
	equal(t, "output", r.Stdout, long+"short\n"+full)
	equal(t, "exit status", r.Status, 1)
	contains(t, "the log", r.Stderr, "line 2 is longer than max_body_bytes", "line 5 is longer", `"count":2`)
}

func TestOrderIsKeptOverManyChunks(t *testing.T) {
	t.Parallel()
	input := numbered(50_000)
	r := rig.Build(t, pipeSpec).Run(t, pipe(input, rig.Env{"GOMAXPROCS": "4"}))
	equal(t, "output", r.Stdout, input)
	lines, ids := rig.Lines(input), map[string]bool{}
	for i, e := range envelopes(t, r.Read("new/copy.jsonl")) {
		ids[e.ID] = true
		if e.text() != lines[i] || e.Attributes.Line != i+1 {
			t.Fatalf("line %d of the file is %+v", i+1, e)
		}
	}
	equal(t, "distinct ids", len(ids), len(lines))
}

func TestEnvelopesSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	const input = "{\"a\":1}\n\n{ \"spaced\": \"<\" }\nnull\ntext\n\xff\x00binary\n"
	relay := rig.Build(t, pipeSpec)
	r := relay.Run(t, pipe(input, rig.Env{"OUT": "envelope"}))
	wire := r.Stdout
	contains(t, "the envelopes", wire, `"source":"in","protocol":"stdin"`, `"content_type":"application/json","body":{"a":1}`,
		`"body_text":"null"`, `"text/plain; charset=utf-8","body_text":"text"`, `"line":5}`, `"body_base64":"/wBiaW5hcnk="`)
	equal(t, "what the other route got", r.Read("new/copy.jsonl"), wire)
	equal(t, "envelopes again", relay.Run(t, pipe(wire, rig.Env{"IN": "envelope", "OUT": "envelope"})).Stdout, wire)
	equal(t, "bodies again", relay.Run(t, pipe(wire, rig.Env{"IN": "envelope"})).Stdout, strings.Replace(input, "\n\n", "\n", 1))
}

func TestBadEnvelopeIsReportedAndReadingGoesOn(t *testing.T) {
	t.Parallel()
	r := rig.Build(t, pipeSpec).Run(t, pipe("{\"body\":1}\nnonsense\n{\"id\":\"a\",\"body\":3}\n", rig.Env{"IN": "envelope"}))
	equal(t, "output", r.Stdout, "3\n")
	equal(t, "exit status", r.Status, 1)
	contains(t, "the log", r.Stderr, "line 1: ", "line 2: ")
}

func TestClosedStdoutStopsTheRelayAndKeepsItsMessages(t *testing.T) {
	t.Parallel()
	reader, writer := newPipe(t)
	reader.Close()
	o := pipe("", nil)
	o.Stdout = writer
	p := rig.Build(t, pipeSpec).Start(t, o)
	_, err := p.Stdin.Write([]byte(numbered(100)))
	testkit.Must(t, err)
	r := p.Wait()
	equal(t, "exit status", r.Status, 1)
	contains(t, "the log", r.Stderr, "broken pipe", "line 1 is the first that was not sent")
	equal(t, "dead letters", len(envelopes(t, r.Read("dead.jsonl"))), 100)
}

func TestAppendingAfterACrashStartsANewLine(t *testing.T) {
	t.Parallel()
	o := pipe("x\n", nil)
	o.Files = map[string]string{"new/copy.jsonl": `{"id":"torn`}
	torn, rest, _ := strings.Cut(rig.Build(t, pipeSpec).Run(t, o).Read("new/copy.jsonl"), "\n")
	equal(t, "lines", []string{torn, only(t, envelopes(t, rest)).text()}, []string{`{"id":"torn`, "x"})
}
