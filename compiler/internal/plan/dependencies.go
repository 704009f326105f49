package plan

import (
	"errors"
	"go/build"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/hikyakuc/hikyakuc"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
)

// OurModule is the path of the module that holds the runtime.
const OurModule = "github.com/hikyakuc/hikyakuc"

// Dependencies are what a relay is built from, beyond the compiler's own runtime and versions.
type Dependencies struct {
	// Folder is that of the spec, as an absolute path.
	Folder string
	// Module is the one that the spec is in, if that requires hikyakuc. Its versions then count.
	Module  *Module
	Imports []GoPackage
	Raised  []Requirement
}

// LockFile returns the path of the file with the checksums of what the spec adds to a build.
func (d Dependencies) LockFile() string { return filepath.Join(d.Folder, "hikyaku.sum") }

// A GoPackage is a plugin or a step's package, which is compiled in.
type GoPackage struct {
	// Import is its path, and Alias its name in generated code.
	Import, Alias string
	// Version is set if the spec names one. Module and its folder Dir are set if the spec names a folder.
	Version, Module, Dir string
	At                   diag.Pos
}

// A Requirement is an item of build.require.
type Requirement struct {
	module.Version
	At diag.Pos
}

// A Module is a Go module on this machine.
type Module struct {
	Path, Dir string
	// Requires has the versions in its go.mod, by module.
	Requires map[string]string
}

// ModuleAround returns the module that a folder is in, or nil.
func ModuleAround(folder string) *Module {
	dir, _ := filepath.Abs(folder) // without a working directory, nothing is found
	for ; ; dir = filepath.Dir(dir) {
		if data, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			return parseModule(dir, data)
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
}

var parsedModules sync.Map // by folder and text, for the specs that share one

func parseModule(dir string, data []byte) *Module {
	key := dir + "\x00" + string(data)
	if m, ok := parsedModules.Load(key); ok {
		return m.(*Module)
	}
	m := &Module{Path: modfile.ModulePath(data), Dir: dir, Requires: map[string]string{}}
	if file, err := modfile.ParseLax("go.mod", data, nil); err == nil {
		for _, r := range file.Require {
			m.Requires[r.Mod.Path] = r.Mod.Version
		}
	} else if m.Path != OurModule && strings.Contains(string(data), OurModule) {
		m.Requires[OurModule] = "v0.0.0" // Go will say what is wrong, where a hermetic build would hide it
	}
	parsedModules.Store(key, m)
	return m
}

// VersionOf returns the version of the required module that holds a package, or "".
func (m *Module) VersionOf(pkg string) string {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if version, ok := m.Requires[pkg]; ok {
			return version
		}
	}
	return ""
}

var ourVersions = sync.OnceValue(func() map[string]string {
	data, _ := hikyakuc.Source.ReadFile("go.mod") // it is embedded
	return parseModule("", data).Requires
})

func (p *planner) findDependencies() {
	p.Folder, _ = filepath.Abs(filepath.Dir(p.Spec.Files[0].Name)) // the spec has been read from there
	if m := ModuleAround(p.Folder); m != nil && m.Requires[OurModule] != "" {
		p.Module = m
	}
	for i := range p.Spec.Build.Require {
		if o := p.Spec.Of(&p.Spec.Build.Require[i]); !o.Invalid {
			p.raise(o)
		}
	}
}

func (p *planner) raise(o *spec.Origin) {
	name, version, _ := strings.Cut(o.Text, "@")
	ours, isOurs := ourVersions()[name]
	bringsOthers := p.Module != nil || slices.ContainsFunc(p.Spec.Origins, func(o *spec.Origin) bool { return o.Key.Name == "package" || o.Key.Name == "go" })
	switch {
	case module.Check(name, version) != nil || module.CanonicalVersion(version) != version:
		o.Errorf(p.diags, "an item of require must be a module with an exact version, as in golang.org/x/net@v0.70.0")
	case name == OurModule:
		o.Errorf(p.diags, "the runtime is that of the compiler").Helpf("to change it, install another hikyakuc")
	case semver.Compare(version, ours) < 0:
		o.Errorf(p.diags, "%s is below %s, which this compiler was tested with", o.Text, ours).Helpf("remove the item, or raise it")
	case slices.ContainsFunc(p.Raised, func(r Requirement) bool { return r.Path == name }):
		o.Errorf(p.diags, "%s is listed twice", name)
	case !isOurs && !bringsOthers:
		o.Errorf(p.diags, "no relay links the module %s", name).Help = diag.DidYouMean(name, slices.Sorted(maps.Keys(ourVersions())))
	}
	p.Raised = append(p.Raised, Requirement{module.Version{Path: name, Version: version}, o.At})
}

// importPackage resolves the name of a package that o holds, without the Go toolchain.
func (p *planner) importPackage(o *spec.Origin, name string) (found GoPackage, ok bool) {
	var err error
	if build.IsLocalImport(name) || filepath.IsAbs(name) {
		found, err = packageIn(spec.Beside(o.At.File, name))
	} else {
		found, err = p.packageNamed(name)
	}
	if err != nil {
		o.Errorf(p.diags, "package %v", err)
		return found, false
	}
	if i := slices.IndexFunc(p.Imports, func(known GoPackage) bool { return known.Import == found.Import }); i < 0 {
		found.Alias, found.At = p.Unit.Claim(path.Base(found.Import), "package"), o.At
		p.Imports = append(p.Imports, found)
	} else if known := p.Imports[i]; known.Version != found.Version || known.Dir != found.Dir {
		o.Errorf(p.diags, "package %s has another version or folder at %v", found.Import, known.At)
	}
	p.imports[o] = found
	return found, true
}

func (p *planner) packageNamed(name string) (found GoPackage, _ error) {
	found.Import, found.Version, _ = strings.Cut(name, "@")
	hasVersion := found.Version != "" && module.CanonicalVersion(found.Version) == found.Version
	inModule := p.Module != nil && name == found.Import && (p.Module.VersionOf(name) != "" || strings.HasPrefix(name+"/", p.Module.Path+"/"))
	if module.CheckImportPath(found.Import) != nil || !hasVersion && !inModule {
		return found, errors.New("must be an import path with an exact version, as in example.com/plugin@v1.2.3, or a folder, as in ./plugin")
	}
	return found, nil
}

func packageIn(folder string) (GoPackage, error) {
	folder, err := filepath.Abs(folder)
	if info, _ := os.Stat(folder); err != nil || info == nil || !info.IsDir() {
		return GoPackage{}, errors.New("names no folder beside the spec")
	}
	if m := ModuleAround(folder); m != nil && m.Path != OurModule {
		below, _ := filepath.Rel(m.Dir, folder) // both are absolute
		if name := path.Join(m.Path, filepath.ToSlash(below)); module.CheckImportPath(name) == nil {
			return GoPackage{Import: name, Module: m.Path, Dir: m.Dir}, nil
		}
	}
	return GoPackage{}, errors.New("must be in a Go module of its own; run go mod init there")
}
