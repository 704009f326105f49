package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
)

// A relay that adds packages or raises versions is built in a scratch module, whose
// replace lines are relative so that no path reaches the binary.

// Resolve returns go.mod and go.sum for a standalone package that is to be written into dir.
func (b Build) Resolve(ctx context.Context, name, dir string) (files Files, err error) {
	err = inScratch(ctx, func(ctx context.Context, scratch string) error {
		files, err = b.resolve(ctx, scratch, name, dir)
		return err
	})
	return files, err
}

func (b Build) resolve(ctx context.Context, scratch, name, dir string) (Files, error) {
	if _, err := b.scratchModule(ctx, scratch, name); err != nil {
		return nil, err
	}
	mod, err := os.ReadFile(filepath.Join(scratch, "go.mod"))
	sum, err2 := os.ReadFile(filepath.Join(scratch, "go.sum"))
	dir, err3 := filepath.Abs(dir)
	for i, pkg := range b.Imports {
		if way, err := filepath.Rel(dir, pkg.Dir); err == nil {
			mod = bytes.ReplaceAll(mod, []byte("./"+linkName(i)+"\n"), []byte(modfile.AutoQuote("./"+filepath.ToSlash(way))+"\n"))
		}
	}
	return Files{"go.mod": mod, "go.sum": sum}, errors.Join(err, err2, err3)
}

func linkName(i int) string { return "plugin" + strconv.Itoa(i) }

// scratchModule makes dir a module with the package and all that it imports, and returns the environment for it.
func (b Build) scratchModule(ctx context.Context, dir, name string) ([]string, error) {
	module, err := unpack()
	if err != nil {
		return nil, err
	}
	env, err := findGo(ctx, module, "GOTOOLCHAIN=local")
	if err != nil {
		return nil, err
	}
	locked, err := readIfThere(b.LockFile())
	if err != nil {
		return nil, err
	}
	files := maps.Clone(b.Package)
	files["go.mod"], files["go.sum"] = standaloneModule(name), slices.Concat(runtimeFiles()["go.sum"], locked)
	err = os.Symlink(module, filepath.Join(dir, runtimeDir))
	get, linked := []string{"get"}, map[string]bool{}
	for _, r := range b.Raised {
		get = append(get, r.String())
	}
	for i, pkg := range b.Imports {
		if pkg.Dir == "" {
			get = append(get, pkg.Import+"@"+pkg.Version)
		} else if !linked[pkg.Module] {
			linked[pkg.Module], err = true, errors.Join(err, os.Symlink(pkg.Dir, filepath.Join(dir, linkName(i))))
			files["go.mod"] = fmt.Appendf(files["go.mod"], "\nreplace %s => ./%s\n", pkg.Module, linkName(i))
		}
	}
	if err := errors.Join(err, files.Write(dir)); err != nil {
		return nil, err
	}
	env = slices.Concat(env, b.Platform.environment(), []string{"PWD=" + dir})
	for _, args := range [][]string{get, {"list", "-mod=mod", "-deps", "."}} {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir, cmd.Env = dir, env
		if len(args) > 1 {
			if err := b.watch(cmd); err != nil {
				return nil, err
			}
		}
	}
	return env, b.lock(filepath.Join(dir, "go.sum"), runtimeFiles()["go.sum"], locked)
}

// lock writes the checksums in a go.sum that are not known already.
func (b Build) lock(goSum string, known, before []byte) error {
	all, err := os.ReadFile(goSum)
	if err != nil {
		return err
	}
	var added []string
	for line := range strings.Lines(string(all)) {
		if line = strings.TrimSpace(line) + "\n"; !bytes.Contains(known, []byte(line)) {
			added = append(added, line)
		}
	}
	if text := strings.Join(slices.Compact(slices.Sorted(slices.Values(added))), ""); text != strings.ReplaceAll(string(before), "\r\n", "\n") {
		return os.WriteFile(b.LockFile(), []byte(text), 0o644)
	}
	return nil
}
