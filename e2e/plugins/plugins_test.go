// Package plugins tests the example plugin, built both ways.
package plugins

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const example = "../../examples/plugin/maildrop"

const spec = `
version: 1
name: plugged
secrets: {OUT: env:OUT}
plugins: [%s]
sources:
  - {name: inbox, type: maildrop, reconnect: {backoff: 20ms}, options: {dir: inbox, once: "{{env.ONCE}}"}}
destinations:
  - {name: outbox, type: maildrop, timeout: 1m, retry: {attempts: 50, max_backoff: 1s}, options: {dir: "{{secrets.OUT}}"}}
routes: [{name: all, from: [inbox], to: [outbox]}]
server: {admin: {disabled: true}}
`

var commandSpec = fmt.Sprintf(spec, `{name: maildrop, command: "{{env.PROGRAM}}", sha256: "{{env.SUM}}"}`)

// program builds the example, and returns the environment of a relay that runs it.
func program(t *testing.T) rig.Env {
	path := filepath.Join(t.TempDir(), "maildrop")
	if out, err := exec.Command("go", "build", "-C", example, "-ldflags=-s", "-o", path, "./cmd/maildrop").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return rig.Env{"PROGRAM": path, "SUM": fmt.Sprintf("%x", sha256.Sum256(data)), "ONCE": "true", "OUT": `out"box`}
}

func movesFiles(t *testing.T, b *rig.Binary, env rig.Env) {
	t.Helper()
	files := map[string]string{"inbox/a.msg": `{"n":9007199254740993}`, "inbox/b.msg": "\x00\xff"}
	r := b.Run(t, rig.Options{Env: env, Files: files})
	for name, body := range files {
		if got := r.Read(`out"box/` + filepath.Base(name)); r.Status != 0 || got != body || r.Read(name) != "" {
			t.Errorf("status %d; %s became %q, and %q is left", r.Status, name, got, r.Read(name))
		}
	}
	if !strings.Contains(r.Stderr, `"dir":"‹secret:OUT›"`) {
		t.Errorf("the plugin's log is not in the relay's, masked:\n%s", r.Stderr)
	}
	env = maps.Clone(env)
	env["ONCE"] = "maybe"
	if r := b.Run(t, rig.Options{Env: env}); r.Status != 3 || !strings.Contains(r.Stderr, "once: expected boolean") {
		t.Errorf("with bad options: status %d\n%s", r.Status, r.Stderr)
	}
}

func TestCommand(t *testing.T) {
	env, relay := program(t), rig.Build(t, commandSpec)
	movesFiles(t, relay, env)

	t.Run("killed in mid-delivery", func(t *testing.T) {
		env := maps.Clone(env)
		env["ONCE"], env["OUT"] = "false", "outbox"
		p := relay.Start(t, rig.Options{Env: env})
		fifo := p.Path("outbox/a.msg.partial") // the plugin blocks on it, with the delivery in hand
		testkit.Must(t, exec.Command(testkit.Need(t, "mkfifo", "coreutils"), fifo).Run())
		body := strings.Repeat("x", 1<<20)
		p.Append("a", body)
		testkit.Must(t, os.MkdirAll(p.Path("inbox"), 0o755))
		testkit.Must(t, os.Rename(p.Path("a"), p.Path("inbox/a.msg")))
		reader, err := os.Open(fifo)
		testkit.Must(t, err)
		defer reader.Close()
		testkit.Must(t, os.Remove(fifo))
		p.AwaitLog(`"pid"`)
		pid, _ := strconv.Atoi(regexp.MustCompile(`"pid":"(\d+)"`).FindStringSubmatch(p.Log())[1])
		plugin, err := os.FindProcess(pid)
		testkit.Must(t, err)
		testkit.Must(t, plugin.Kill())
		testkit.Eventually(t, "the retry, and the ack", func() bool { return p.Read("outbox/a.msg") == body && p.Read("inbox/a.msg") == "" })
		if r := p.Stop(); r.Status != 0 || !strings.Contains(r.Stderr, "attempt failed") {
			t.Errorf("status %d", r.Status)
		}
	})

	env["SUM"] = strings.Repeat("0", 64)
	if r := relay.Run(t, rig.Options{Env: env}); r.Status != 3 || !strings.Contains(r.Stderr, "does not match sha256") || strings.Contains(r.Stderr, "folder opened") {
		t.Errorf("with a wrong checksum: status %d\n%s", r.Status, r.Stderr)
	}
}

// build returns the relay of a spec in dir.
func build(t *testing.T, dir, text string) (*rig.Binary, error) {
	path := filepath.Join(dir, "hikyaku.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	relay, diags, err := compiler.Load([]string{path}, compiler.Options{})
	testkit.Must(t, err)
	if relay == nil {
		diags.Print(t.Output(), false)
		t.FailNow()
	}
	b, err := relay.Build(t.Context(), filepath.Join(dir, "relay"), compiler.BuildOptions{})
	if err != nil {
		return nil, err
	}
	return &rig.Binary{Binary: *b}, nil
}

func TestPackageInAFolder(t *testing.T) {
	var binaries [2][]byte
	for i := range binaries {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(filepath.Join(dir, "maildrop"), os.DirFS(example)))
		b, err := build(t, dir, fmt.Sprintf(spec, "{name: maildrop, package: ./maildrop}"))
		testkit.Must(t, err)
		movesFiles(t, b, rig.Env{"ONCE": "true", "OUT": `out"box`})
		if slices.Contains(b.Modules, "google.golang.org/grpc") {
			t.Errorf("it links %v", b.Modules)
		}
		binaries[i], err = os.ReadFile(b.Path)
		testkit.Must(t, err)
	}
	if !bytes.Equal(binaries[0], binaries[1]) {
		t.Error("two folders give two binaries")
	}
}

// storePlugin has a store in which every key is taken, so that dedupe drops all.
const storePlugin = `package full

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

type full struct{ stores.Store }

func (full) SetNX(context.Context, string, []byte, time.Duration) (bool, error) { return false, nil }
func (full) Get(context.Context, string) ([]byte, bool, error)                  { return []byte("id"), true, nil }

func Plugin() plugin.Plugin {
	open := func(plugin.Config) (stores.Store, error) { return full{memory.NewCache(1)}, nil }
	return plugin.Plugin{Stores: []plugin.Type[stores.Store]{{Name: "full", Open: open}}}
}
`

func TestPackageByVersionIsLocked(t *testing.T) {
	// The module is served from a folder. Its name follows its text, since the module cache keeps it.
	name, proxy, dir := fmt.Sprintf("example.com/full%x", sha256.Sum256([]byte(storePlugin)))[:28], t.TempDir(), t.TempDir()
	goMod, versions := "module "+name+"\n\ngo 1.26\n", filepath.Join(proxy, name, "@v")
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for file, text := range map[string]string{"go.mod": goMod, "full.go": storePlugin} {
		f, err := w.Create(name + "@v1.0.0/" + file)
		testkit.Must(t, err)
		_, err = io.WriteString(f, text)
		testkit.Must(t, err)
	}
	testkit.Must(t, w.Close())
	testkit.Must(t, os.CopyFS(versions, fstest.MapFS{
		"list": {Data: []byte("v1.0.0\n")}, "v1.0.0.info": {Data: []byte(`{"Version":"v1.0.0"}`)},
		"v1.0.0.mod": {Data: []byte(goMod)}, "v1.0.0.zip": {Data: archive.Bytes()},
	}))
	usual, err := exec.Command("go", "env", "GOPROXY").Output()
	testkit.Must(t, err)
	t.Setenv("GOPROXY", "file://"+filepath.ToSlash(proxy)+","+strings.TrimSpace(string(usual)))
	t.Setenv("GONOSUMDB", "example.com")
	text := `
version: 1
name: stored
plugins: [{name: full, package: ` + name + `@v1.0.0}]
stores: [{name: own, type: full}]
sources: [{name: in, type: stdin, dedupe: {key: "{{.json.key}}"}}]
destinations: [{name: out, type: stdout, format: body}]
routes: [{name: all, from: [in], to: [out]}]
server: {admin: {disabled: true}}
`
	b, err := build(t, dir, text)
	testkit.Must(t, err)
	if r := b.Run(t, rig.Options{Stdin: "{\"key\":1}\n{}\n"}); r.Stdout != "{}\n" {
		t.Errorf("got %q", r.Stdout)
	}
	lock := filepath.Join(dir, "hikyaku.sum")
	sums, err := os.ReadFile(lock)
	testkit.Must(t, err)
	if !bytes.Contains(sums, []byte(name+" v1.0.0 h1:")) {
		t.Fatalf("the lock file has %s", sums)
	}
	testkit.Must(t, os.WriteFile(lock, regexp.MustCompile(`v1\.0\.0 h1:....`).ReplaceAll(sums, []byte("v1.0.0 h1:AAAA")), 0o644))
	if _, err := build(t, dir, text); err == nil || !strings.Contains(err.Error(), "checksum mismatch") {
		t.Errorf("with a wrong checksum: %v", err)
	}
}
