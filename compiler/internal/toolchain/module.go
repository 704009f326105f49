package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
)

// overlayFolder is where the generated package appears, beside its spec, so that it can import internal packages.
const overlayFolder = "hikyakuc-relay"

// inModule has cmd work in the user's module, with its versions, replacements, workspace and vendor folder. Nothing there is written.
func (b Build) inModule(ctx context.Context, cmd *exec.Cmd, scratch string) (err error) {
	cmd.Dir = b.Module.Dir
	if cmd.Env, err = findGo(ctx, cmd.Dir); err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, b.Platform.environment()...)
	workspace := workspaceOf(ctx, cmd.Dir)
	root := cmd.Dir
	if workspace != "" {
		root, cmd.Env = filepath.Dir(workspace), append(cmd.Env, "GOWORK="+workspace)
	}
	_, err = os.Stat(filepath.Join(root, "vendor", "modules.txt"))
	switch vendored := err == nil; {
	case vendored:
		cmd.Args, err = append(cmd.Args, "-mod=vendor"), Unmet(b.Dependencies, b.Module)
	case workspace != "":
		err = Unmet(b.Dependencies, b.Module)
	default:
		modFile := filepath.Join(scratch, "module", "go.mod")
		cmd.Args, err = append(cmd.Args, "-mod=mod", "-modfile", modFile), b.extendModule(ctx, cmd.Env, modFile)
	}
	if err != nil {
		return err
	}
	below, _ := filepath.Rel(cmd.Dir, b.Folder) // both are absolute
	folder := path.Join(filepath.ToSlash(below), overlayFolder)
	if module.CheckImportPath(path.Join(b.Module.Path, folder)) != nil {
		folder = overlayFolder
	}
	overlay, err := b.overlay(scratch, folder)
	cmd.Args = append(cmd.Args, "-overlay", overlay, "./"+folder)
	return err
}

// workspaceOf returns the go.work that counts in a folder, or "".
func workspaceOf(ctx context.Context, dir string) string {
	cmd := exec.CommandContext(ctx, "go", "env", "GOWORK")
	cmd.Dir = dir
	out, _ := cmd.Output() // the build will say what is wrong with Go
	if file := strings.TrimSpace(string(out)); file != "off" {
		return file
	}
	return ""
}

// extendModule writes a copy of the module's go.mod and go.sum that also has what the spec adds. The copy
// has the runtime's checksums too, since a tidy module lacks those of drivers that none of its code imports.
func (b Build) extendModule(ctx context.Context, env []string, modFile string) error {
	mod, err := os.ReadFile(filepath.Join(b.Module.Dir, "go.mod"))
	sum, err2 := readIfThere(filepath.Join(b.Module.Dir, "go.sum"))
	locked, err3 := readIfThere(b.LockFile())
	if err := errors.Join(err, err2, err3); err != nil {
		return err
	}
	known := map[string]bool{b.Module.Path: true}
	for _, pkg := range b.Imports {
		if way, err := filepath.Rel(b.Module.Dir, pkg.Dir); err == nil && !known[pkg.Module] && b.Module.Requires[pkg.Module] == "" {
			mod = fmt.Appendf(mod, "\nrequire %s %s\nreplace %[1]s => %[3]s\n", pkg.Module, lowestVersion(pkg.Module), modfile.AutoQuote("./"+filepath.ToSlash(way)))
			known[pkg.Module] = true
		}
	}
	sum = slices.Concat(sum, []byte("\n"), runtimeFiles()["go.sum"])
	dir := filepath.Dir(modFile)
	if err := (Files{"go.mod": mod, "go.sum": slices.Concat(sum, locked)}).Write(dir); err != nil {
		return err
	}
	wanted := slices.Sorted(maps.Keys(lacking(b.Dependencies, b.Module)))
	if wanted == nil {
		return nil
	}
	get := exec.CommandContext(ctx, "go", append([]string{"get", "-modfile", modFile}, wanted...)...)
	get.Dir, get.Env = b.Module.Dir, env
	if err := b.watch(get); err != nil {
		return err
	}
	return b.lock(filepath.Join(dir, "go.sum"), sum, locked)
}

// lowestVersion returns a version for a module that a folder replaces.
func lowestVersion(path string) string {
	_, major, _ := module.SplitPathVersion(path)
	return module.ZeroPseudoVersion(module.PathMajorPrefix(major))
}

func readIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// lacking returns each PATH@VERSION of a spec that is above what a module requires, with where the spec says it.
func lacking(d plan.Dependencies, m *plan.Module) map[string]fmt.Stringer {
	wanted := map[string]fmt.Stringer{}
	for _, r := range d.Raised {
		if semver.Compare(m.Requires[r.Path], r.Version.Version) < 0 {
			wanted[r.String()] = r.At
		}
	}
	for _, pkg := range d.Imports {
		if semver.Compare(m.VersionOf(pkg.Import), pkg.Version) < 0 {
			wanted[pkg.Import+"@"+pkg.Version] = pkg.At
		}
	}
	return wanted
}

// Unmet returns an error if a module has a lower version of anything than the spec asks for. It is for
// builds that cannot raise one. What the module lacks altogether is not linked, or fails the build.
func Unmet(d plan.Dependencies, m *plan.Module) error {
	wanted := lacking(d, m)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		pkg, _, _ := strings.Cut(name, "@")
		if has := m.VersionOf(pkg); has != "" {
			return SpecError{fmt.Errorf("%v: the spec asks for %s, and %s has %s; run go get %[2]s", wanted[name], name, filepath.Join(m.Dir, "go.mod"), has)}
		}
	}
	return nil
}
