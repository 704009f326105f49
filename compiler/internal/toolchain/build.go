// Package toolchain turns a generated package into a binary with the go command.
//
// The build happens inside a cached copy of the embedded runtime, which is never
// written to: the generated files are laid over it. So the result does not
// depend on the working directory, or on any go.mod, go.work or GOFLAGS there.
// The exception is a spec in a module that requires hikyakuc, which is built in that module.
package toolchain

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
)

const (
	minimumGo = "go1.26"
	installGo = "install it from https://go.dev/dl/ and put it on PATH"
	// tags only save space. Cloud Storage's client would link 13 MB for a transport that the driver never uses.
	tags = "disable_grpc_modules"
)

// A Build says how to build a package.
type Build struct {
	Package Files
	plan.Dependencies
	// Steps are the calls of users' functions, which may not compile.
	Steps    []plan.GoStep
	Output   string
	Platform Platform
	// Progress, if set, is told of each package compiled and module downloaded.
	Progress func(step string)
}

// Run writes a static, stripped, reproducible binary.
func (b Build) Run(ctx context.Context) error {
	output, err := filepath.Abs(b.Output)
	if err != nil {
		return err
	}
	if err := b.command(ctx, nil, "build", "-v", "-ldflags=-s", "-o", output); err != nil {
		return err
	}
	return b.checkRaised(output)
}

// checkRaised removes a binary that links a lower version than build.require asks for, as a replace line can make it.
func (b Build) checkRaised(binary string) error {
	info, err := buildinfo.ReadFile(binary)
	if err != nil { // there is none in a device such as /dev/null
		return nil
	}
	for _, r := range b.Raised {
		for _, dep := range info.Deps {
			if linked := cmp.Or(dep.Replace, dep); dep.Path == r.Path && linked.Path == r.Path && semver.Compare(linked.Version, r.Version.Version) < 0 {
				return SpecError{errors.Join(fmt.Errorf("%v: the spec asks for %v, and go.mod replaces that with %s", r.At, r.Version, linked.Version), os.Remove(binary))}
			}
		}
	}
	return nil
}

// Fingerprint returns what changes whenever the binary would.
func (b Build) Fingerprint(ctx context.Context) (string, error) {
	key := maps.Clone(b.Package)
	for _, pkg := range b.Imports {
		key["import "+pkg.Import] = []byte(pkg.Version)
	}
	for _, r := range b.Raised {
		key["raise "+r.Path] = []byte(r.Version.Version)
	}
	if b.Module != nil || slices.ContainsFunc(b.Imports, func(pkg plan.GoPackage) bool { return pkg.Dir != "" }) {
		var ids bytes.Buffer // source on this machine can change at any time
		if err := b.command(ctx, &ids, "list", "-deps", "-export", "-f", "{{.BuildID}}"); err != nil {
			return "", err
		}
		key["packages"] = ids.Bytes()
	}
	return runtimeFiles().hash() + "-" + key.hash(), nil
}

// command runs a go command on the package.
func (b Build) command(ctx context.Context, stdout io.Writer, args ...string) error {
	return inScratch(ctx, func(ctx context.Context, scratch string) (err error) {
		cmd := exec.CommandContext(ctx, "go", append(args, "-trimpath", "-buildvcs=false", "-tags", tags)...)
		cmd.Stdout = stdout
		switch {
		case b.Module != nil:
			err = b.inModule(ctx, cmd, scratch)
		case len(b.Imports)+len(b.Raised) > 0:
			cmd.Dir = scratch
			cmd.Env, err = b.scratchModule(ctx, scratch, "plugged")
		default:
			err = b.layOver(ctx, cmd, scratch)
		}
		if err != nil {
			return err
		}
		// Go leaves its own temporary folder behind when it is killed.
		work, err := os.MkdirTemp(cmp.Or(os.Getenv("GOTMPDIR"), filepath.Dir(scratch)), "hikyakuc-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(work)
		cmd.Env = append(cmd.Env, "GOTMPDIR="+work)
		killAllOnCancel(cmd)
		return b.watch(cmd)
	})
}

// layOver has cmd work in the runtime's own module.
func (b Build) layOver(ctx context.Context, cmd *exec.Cmd, scratch string) (err error) {
	if cmd.Dir, err = unpack(); err != nil {
		return err
	}
	if cmd.Env, err = findGo(ctx, cmd.Dir, "GOTOOLCHAIN=local"); err != nil {
		return err
	}
	overlay, err := b.overlay(scratch, "relay")
	cmd.Args, cmd.Env = append(cmd.Args, "-overlay", overlay, "./relay"), append(cmd.Env, b.Platform.environment()...)
	return err
}

// overlay writes the package into scratch, and returns the file that makes it appear in a folder of the module.
func (b Build) overlay(scratch, folder string) (string, error) {
	replace := map[string]string{}
	for name := range b.Package {
		replace[filepath.Join(folder, name)] = filepath.Join(scratch, name)
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	if err := b.Package.Write(scratch); err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, text, 0o644)
}

var progressLine = regexp.MustCompile(`^(go: downloading .*|[\w./-]+)$`)

// watch runs the build, passing its progress on and keeping the rest for an error.
func (b Build) watch(cmd *exec.Cmd) error {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var output strings.Builder
	var uncached []string
	for lines := bufio.NewReader(stderr); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		step := strings.TrimSpace(line)
		if module, ok := strings.CutPrefix(step, "go: downloading "); ok {
			uncached = append(uncached, module)
		}
		if pkg, ok := strings.CutPrefix(step, "go: finding module for package "); ok && b.Module != nil {
			// Go would take its latest version, which nobody has pinned or scanned.
			return SpecError{errors.Join(fmt.Errorf("no module in %s has the package %s; run go mod tidy", filepath.Join(b.Module.Dir, "go.mod"), pkg), stop(cmd))}
		}
		if !progressLine.MatchString(step) {
			output.WriteString(line)
		} else if b.Progress != nil {
			b.Progress(strings.TrimPrefix(step, "go: "))
		}
	}
	if err := cmd.Wait(); err != nil {
		return b.explain(err, strings.TrimSpace(output.String()), uncached)
	}
	return nil
}

// stop ends a running command.
func stop(cmd *exec.Cmd) error {
	err := cmd.Cancel()
	_ = cmd.Wait() // it was killed
	return err
}

// A SpecError is a mistake in a spec that only a build can find.
type SpecError struct{ error }

var missingModule = regexp.MustCompile(`(?m)([\w.-]+\.[a-z]+/\S+@v[^\s:]+): `)

func (b Build) explain(err error, output string, uncached []string) error {
	for _, s := range b.Steps {
		if strings.Contains(output, "\n"+s.Place+":") || strings.Contains(output, "/"+s.Place+":") {
			return SpecError{fmt.Errorf("%v: go: %s must be a %s\n%s", s.Origin.At, s.Origin.Text, plan.StepSignature, output)}
		}
	}
	switch {
	case b.Module != nil && strings.Contains(output, "-mod=vendor"):
		return fmt.Errorf("the vendor folder lacks a package that this relay needs; generate the relay into the module, and run go mod tidy and go mod vendor\n%s", output)
	case b.Module != nil && strings.Contains(output, "/"+overlayFolder+"\n"):
		return fmt.Errorf("the generated code does not compile against hikyakuc %s, which %s requires; run that version, as go tool hikyakuc does\n%s",
			b.Module.Requires[plan.OurModule], filepath.Join(b.Module.Dir, "go.mod"), output)
	case output == "":
		return fmt.Errorf("go build: %w", err)
	case strings.HasPrefix(output, "# github.com/hikyakuc/hikyakuc/relay"):
		return fmt.Errorf("internal error: the generated code does not compile; please report this with the spec\n%s", output)
	case strings.HasPrefix(output, "# relay.invalid/"):
		return fmt.Errorf("a plugin's package must have a function Plugin() plugin.Plugin\n%s", output)
	case strings.Contains(output, "SECURITY ERROR"): // a checksum differs, which Go explains best
	case missingModule.MatchString(output) || strings.Contains(output, "module lookup disabled"):
		slices.Sort(uncached)
		cause, _, _ := strings.Cut(output, "\n") // Go repeats it for each import
		return fmt.Errorf("this relay needs Go modules that were not in the module cache, and a download failed; "+
			"build it once with network access, or set GOPROXY\n  %s\n%s", strings.Join(uncached, "\n  "), cause)
	}
	return fmt.Errorf("go build failed:\n%s", output)
}

var goVersion = regexp.MustCompile(`go1\.\d+(\.\d+)?`)

// findGo returns the environment in which the go command is new enough and
// takes no flags but ours. The settings that it prefers are tried first.
func findGo(ctx context.Context, module string, prefers ...string) ([]string, error) {
	needed := "Go " + strings.TrimPrefix(minimumGo, "go") + " or later"
	path, err := exec.LookPath("go")
	if err != nil {
		return nil, fmt.Errorf("building needs %s, and there is no go command on PATH; %s", needed, installGo)
	}
	env := append(os.Environ(), "PWD="+module, "CGO_ENABLED=0", "GO111MODULE=on", "GOWORK=off", "GOFLAGS=-mod=readonly", "GOEXPERIMENT=", "GOFIPS140=off")
	found := "a go command that does not tell its version"
	// An older Go may still be allowed to fetch a newer one.
	for _, env := range [][]string{slices.Concat(env, prefers), env} {
		cmd := exec.CommandContext(ctx, "go", "version")
		cmd.Dir, cmd.Env = module, env
		out, _ := cmd.Output() // what matters is whether it names a version
		if v := goVersion.Find(out); v != nil {
			if found = string(v); version.Compare(found, minimumGo) >= 0 {
				return env, nil
			}
		}
	}
	return nil, fmt.Errorf("building needs %s, and found %s at %s; %s", needed, found, path, installGo)
}
