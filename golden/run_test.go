package golden

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// A program is the relays of all cases in one binary, since linking is most of
// the cost of a build. Its first argument names the case.
type program struct {
	dir            string
	sources        files // by their paths below this package
	imports, mains strings.Builder
}

func (p *program) add(name string, source files) {
	if p.sources == nil {
		p.sources = files{}
	}
	pkg := "case_" + strings.ReplaceAll(name, "-", "_")
	asLibrary := strings.NewReplacer("\npackage main\n", "\npackage "+pkg+"\n", "\nfunc main() {\n", "\nfunc Main() {\n")
	for file, text := range source {
		p.sources[filepath.Join("all", pkg, file)] = asLibrary.Replace(text)
	}
	fmt.Fprintf(&p.imports, "import \"github.com/hikyakuc/hikyakuc/golden/all/%s\"\n", pkg)
	fmt.Fprintf(&p.mains, "%q: %s.Main,\n", name, pkg)
}

const dispatcher = `package main
import "os"
%s
func main() {
	os.Args = os.Args[1:]
	map[string]func(){
%s}[os.Args[0]]()
}`

// build returns the path of the binary.
func (p *program) build() (string, error) {
	p.sources[filepath.Join("all", "main.go")] = fmt.Sprintf(dispatcher, &p.imports, &p.mains)
	replace := map[string]string{}
	for path, text := range p.sources {
		replace[path] = filepath.Join(p.dir, strings.ReplaceAll(path, string(filepath.Separator), "-"))
		if err := os.WriteFile(replace[path], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay, binary := filepath.Join(p.dir, "overlay.json"), filepath.Join(p.dir, "all.exe")
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600)); err != nil {
		return "", err
	}
	out, err := exec.Command("go", "build", "-overlay", overlay, "-tags", "disable_grpc_modules", "-ldflags=-s", "-o", binary, "./all").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return binary, nil
}

var (
	onlyLocalDrivers = regexp.MustCompile(`Drivers: +\[\]string\{("(fault|file|stderr|stdin|stdout)"(, )?)+\}`)
	// checked is all that a relay may print for "check" where it lacks secrets and variables.
	checked = regexp.MustCompile(`^(error: .*\n)*$`)
)

// run starts the relay of the case in dir, in an empty folder. If the case has input, it returns all that was delivered.
func run(t *testing.T, binary, dir string, source files) files {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, dir)
	vars, err := filepath.Abs(filepath.Join(dir, "vars.env"))
	testkit.Must(t, err)
	if _, err := os.Stat(vars); err == nil {
		cmd.Args = append(cmd.Args, "--env-file", vars)
	}
	input, err := os.ReadFile(filepath.Join(dir, "input.jsonl"))
	hasInput := err == nil
	onlyCheck := !hasInput && !onlyLocalDrivers.MatchString(source["main.go"])
	if onlyCheck {
		cmd.Args = append(cmd.Args, "check")
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = t.TempDir(), []string{}, bytes.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil && (!onlyCheck || stderr.Len() == 0 || !checked.MatchString(stderr.String())) {
		t.Fatalf("relay: %v\n%s", err, &stderr)
	}
	if !hasInput {
		return nil
	}
	delivered := read(t, cmd.Dir)
	delivered["output.jsonl"] = string(stdout)
	return delivered
}
