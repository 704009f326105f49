package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const formatsSpec = `
version: 1
name: formats
sources:
  - {name: in, type: file, path: "{{env.IN}}", format: "{{env.FORMAT}}"}
  - {name: traces, type: stdin, multiline: {starts: '^\S'}}
destinations:
  - {name: out, type: stdout, format: body}
  - {name: archive, type: file, path: "{{env.OUT:-out}}/{{.json.n}}.gz", format: body, compression: gzip}
routes:
  - {name: records, from: [in], to: [out, archive]}
  - {name: traces, from: [traces], to: [out]}
server: {admin: {disabled: true}}
`

func TestFormatsOfFiles(t *testing.T) {
	t.Parallel()
	const want = "{\"n\":\"0\"}\n{\"n\":\"2\"}\n"
	run := func(name, format, text, stdin string) rig.Result {
		env := rig.Env{"IN": "in/*", "FORMAT": format}
		return rig.Build(t, formatsSpec).Run(t, rig.Options{Env: env, Files: map[string]string{"in/" + name: text}, Stdin: stdin})
	}
	for _, c := range [][3]string{
		{"a.gz", "body", testkit.Gzip(want)},
		{"a.json", "json", "[\n{\"n\": \"0\"},\n{\"n\": \"2\"}\n]"},
		{"a.csv.gz", "csv", testkit.Gzip("\ufeffn\r\n0\r\n\r\n2")},
	} {
		r := run(c[0], c[1], c[2], "\n")
		equal(t, c[0], r.Stdout, want)
		equal(t, "exit status", r.Status, 0)
		archive, err := gzip.NewReader(strings.NewReader(r.Read("out/2.gz")))
		testkit.Must(t, err)
		text, _ := io.ReadAll(archive)
		equal(t, "the archive", string(text), "{\"n\":\"2\"}\n")
	}
	equal(t, "joined lines", run("empty", "body", "", "a\n b\nc").Stdout, "\"a\\n b\"\nc\n")
	for cause, r := range map[string]rig.Result{
		"in/a.gz: its gzip is damaged": run("a.gz", "body", testkit.Gzip(want)[:20], "\n"),
		"line 1 looks like a title":    run("a.csv", "csv", "Report\nn,m\n1,2\n", "\n"),
		"would leave the folder out":   run("a", "body", `{"n":"../x"}`, "\n"),
	} {
		contains(t, "the log", r.Stderr, cause)
		equal(t, "exit status", r.Status, 1)
	}
}

func TestWrappedInputIsNamedByAPlainPipe(t *testing.T) {
	t.Parallel()
	r := rig.Build(t, pipeSpec).Run(t, pipe(testkit.Gzip("{}\n"), nil))
	equal(t, "output", r.Stdout, "")
	contains(t, "the log", r.Stderr, "the input is gzip")
	for _, array := range []string{"[\n{}\n]\n", "[{},{}]"} {
		contains(t, "the log", rig.Build(t, pipeSpec).Run(t, pipe(array, nil)).Stderr, "JSON array", "format: json")
	}
}

func TestCSVToAPIResumesAfterAKill(t *testing.T) {
	t.Parallel()
	const rows = 100
	spec, err := os.ReadFile("../examples/csv-to-api/hikyaku.yaml")
	testkit.Must(t, err)
	export := "\ufeffName;Email;Seats\r\n"
	for i := range rows {
		export += fmt.Sprintf("\"Firm\r\n%d\";F%[1]d@example.com;%[1]d\r\n", i)
	}
	crm := rig.NewSink(t)
	relay := rig.Build(t, string(spec))
	path := filepath.Join(t.TempDir(), "contacts.csv")
	testkit.Must(t, os.WriteFile(path, []byte(export), 0o600))
	o := rig.Options{Env: rig.Env{"CRM_URL": crm.URL, "RATE": "10", "EXPORT": path}}
	p := relay.Start(t, o)
	crm.Await(3)
	testkit.Eventually(t, "a saved position", func() bool { return !strings.Contains(p.Read("data/export.positions"), `"records":0}`) })
	p.Kill()

	o.Env["RATE"], o.Files = "200", map[string]string{"data/export.positions": p.Read("data/export.positions")}
	before := len(crm.Requests())
	r := relay.Run(t, o)
	equal(t, "exit status", r.Status, 0)
	keys := map[string]string{}
	for _, request := range crm.Requests() {
		keys[request.Header.Get("Idempotency-Key")] = request.Body
	}
	equal(t, "distinct keys", len(keys), rows)
	sent := crm.Bodies()
	equal(t, "the first row", sent[0], `{"email":"f0@example.com","name":"Firm\n0","seats":0}`)
	if len(sent)-before >= rows {
		t.Errorf("the second run sent %d rows", len(sent)-before)
	}
	o.Files["data/export.positions"] = r.Read("data/export.positions")
	equal(t, "exit status", relay.Run(t, o).Status, 0)
	equal(t, "requests after a third run", len(crm.Requests()), len(sent))
}
