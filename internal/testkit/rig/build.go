package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Race reports whether relays have the race detector, which makes them larger and hungrier.
var Race = os.Getenv("HIKYAKUC_RACE") != ""

var (
	folder string   // holds the binaries
	builds sync.Map // from recipe to func() (*Binary, error)
)

// Main runs the tests, removes the relays that they built, and exits.
func Main(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "relays"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	os.RemoveAll(folder)
	os.Exit(status)
}

// A Binary is a built relay.
type Binary struct {
	compiler.Binary
	variables []string // that its spec reads
}

// Build returns the relay of a spec. Each text is built once in a process.
func Build(t testing.TB, spec string) *Binary {
	t.Helper()
	return recipe{spec: spec}.once(t)
}

// BuildNative is [Build], and ends the test if an expression needs an interpreter.
func BuildNative(t testing.TB, spec string) *Binary {
	t.Helper()
	return recipe{spec: spec, native: true}.once(t)
}

// BuildStandard is [BuildNative] with --http=std.
func BuildStandard(t testing.TB, spec string) *Binary {
	t.Helper()
	return recipe{spec: spec, native: true, standard: true}.once(t)
}

type recipe struct {
	spec             string
	native, standard bool
}

func (r recipe) once(t testing.TB) *Binary {
	t.Helper()
	build, _ := builds.LoadOrStore(r, sync.OnceValues(r.build))
	b, err := build.(func() (*Binary, error))()
	testkit.Must(t, err)
	return b
}

func (r recipe) build() (*Binary, error) {
	if folder == "" {
		return nil, errors.New("TestMain must call rig.Main")
	}
	relay, diags, err := compiler.Load([]string{"-"}, compiler.Options{Stdin: strings.NewReader(r.spec), NoInterpreter: r.native, StandardHTTP: r.standard})
	if err != nil {
		return nil, err
	}
	if relay == nil {
		var text strings.Builder
		diags.Print(&text, false)
		return nil, fmt.Errorf("the spec is refused:\n%s", &text)
	}
	dir, err := os.MkdirTemp(folder, relay.Name())
	if err != nil {
		return nil, err
	}
	if Race {
		return buildWithRace(relay, dir)
	}
	b, err := relay.Build(context.Background(), filepath.Join(dir, "relay"), compiler.BuildOptions{})
	if err != nil {
		return nil, err
	}
	return &Binary{*b, relay.Explain().Variables}, nil
}

func buildWithRace(relay *compiler.Relay, dir string) (*Binary, error) {
	if _, err := relay.Generate(dir, compiler.GenerateOptions{Standalone: true}); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "relay")
	cmd := exec.Command("go", "build", "-C", dir, "-race", "-trimpath", "-o", path)
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build -race: %w\n%s", err, out)
	}
	return &Binary{compiler.Binary{Path: path}, relay.Explain().Variables}, nil
}
