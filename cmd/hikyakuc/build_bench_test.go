package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// manyRoutes returns a spec whose routes each have a filter, a transform and a destination of their own.
func manyRoutes(n int, limit int64) string {
	var destinations, routes strings.Builder
	for i := range n {
		fmt.Fprintf(&destinations, "  - { name: d%d, type: http, url: 'https://example.com/%[1]d/{{.json.id}}' }\n", i)
		fmt.Fprintf(&routes, `  - name: r%d
    from: [in]
    filter: msg.json.kind == "k%[1]d" && msg.json.n%[1]d > %[2]d
    transforms: [jq: '{id, v: .v%[1]d, email: .customer.email}']
    to: [d%[1]d]
`, i, limit)
		limit = 0
	}
	return "version: 1\nname: many\nsources: [{ name: in, type: http, listen: ':8080' }]\ndestinations:\n" + destinations.String() + "routes:\n" + routes.String()
}

// benchmarkCommand runs a command after each edit of one expression. It also
// reports the processor time of the command and its children, which a busy machine changes less.
func benchmarkCommand(b *testing.B, args ...string) {
	for _, routes := range []int{1, 50, 500, 2000} {
		b.Run(fmt.Sprint("routes=", routes), func(b *testing.B) {
			dir := b.TempDir()
			run := func() time.Duration {
				// The clock makes it an edit that Go's cache has not seen.
				if err := os.WriteFile(filepath.Join(dir, "hikyaku.yaml"), []byte(manyRoutes(routes, time.Now().UnixNano())), 0o644); err != nil {
					b.Fatal(err)
				}
				cmd := exec.Command(hikyakuc, args...)
				cmd.Dir = dir
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			if routes == 1 {
				run() // fills the caches
			}
			var cpu time.Duration
			for b.Loop() {
				cpu += run()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func BenchmarkValidate(b *testing.B) { benchmarkCommand(b, "validate") }
func BenchmarkGenerate(b *testing.B) { benchmarkCommand(b, "generate", "-o", "relay") }
func BenchmarkRebuild(b *testing.B)  { benchmarkCommand(b, "build") }

// BenchmarkManyRelays checks a repository of relays that share a file, with three routes each.
func BenchmarkManyRelays(b *testing.B) {
	for _, relays := range []int{1, 50} {
		dir := b.TempDir()
		files := fstest.MapFS{"shared.yaml": {Data: []byte("defaults: { retry: { attempts: 3 } }\ndead_letter: { type: file, path: dead.jsonl }\n")}}
		for i := range relays {
			files[fmt.Sprintf("r%d/hikyaku.yaml", i)] = &fstest.MapFile{Data: []byte("include: [../shared.yaml]\n" + manyRoutes(3, int64(i)))}
		}
		if err := os.CopyFS(dir, files); err != nil {
			b.Fatal(err)
		}
		run := func(b *testing.B, command string) {
			cmd := exec.Command(hikyakuc, append(strings.Fields(command), "./...")...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v\n%s", err, out)
			}
		}
		run(b, "generate")
		for _, command := range []string{"validate", "generate --check"} {
			b.Run(fmt.Sprint(command, "/relays=", relays), func(b *testing.B) {
				for b.Loop() {
					run(b, command)
				}
			})
		}
	}
}
