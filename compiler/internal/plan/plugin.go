package plan

import (
	"errors"
	"go/build"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A PluginPackage is a plugin that is compiled in.
type PluginPackage struct {
	// Import is its path. Either Version is set, or Module is, with its folder Dir.
	Import, Version string
	Module, Dir     string
}

// LockFile returns the path of the file with the checksums of what plugin packages bring.
func (p *Plan) LockFile() string {
	return filepath.Join(filepath.Dir(p.Spec.Files[0].Name), "hikyaku.sum")
}

// findPackage resolves the key package, without the Go toolchain.
func (p *planner) findPackage(o *spec.Origin) {
	var found PluginPackage
	var err error
	if build.IsLocalImport(o.Text) || filepath.IsAbs(o.Text) {
		found, err = packageIn(o.Text, filepath.Dir(o.At.File.Name))
	} else if found.Import, found.Version, _ = strings.Cut(o.Text, "@"); module.CheckImportPath(found.Import) != nil ||
		found.Version == "" || module.CanonicalVersion(found.Version) != found.Version {
		err = errors.New("must be an import path with an exact version, as in example.com/plugin@v1.2.3, or a folder, as in ./plugin")
	}
	if err != nil {
		o.Errorf(p.diags, "package %v", err)
	}
	p.Plugins, p.imports[o.Text] = append(p.Plugins, found), found.Import
}

func packageIn(folder, specDir string) (PluginPackage, error) {
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(specDir, folder)
	}
	folder, err := filepath.Abs(folder)
	if info, _ := os.Stat(folder); err != nil || info == nil || !info.IsDir() {
		return PluginPackage{}, errors.New("names no folder beside the spec")
	}
	for dir, below := folder, ""; dir != filepath.Dir(dir); dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		if data, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			name := modfile.ModulePath(data)
			if module.CheckImportPath(path.Join(name, below)) != nil || name == path.Dir(translate.Runtime) {
				break
			}
			return PluginPackage{Import: path.Join(name, below), Module: name, Dir: dir}, nil
		}
	}
	return PluginPackage{}, errors.New("must be in a Go module of its own; run go mod init there")
}

// plugins returns the providers among which a plugin's type is looked for.
func (p *planner) plugins() (args []Node) {
	for i := range p.Spec.Plugins {
		if s := &p.Spec.Plugins[i]; s.Package == "" {
			args = append(args, call(p.link("driver/plugged/command", "New", s, "github.com/hashicorp/go-plugin"), p.arguments(s)))
		} else {
			args = append(args, call(runtime("driver/plugged", "Package"), Const{s.Name}, Name{Package: p.imports[s.Package], Name: "Plugin"}))
			p.need("driver/plugged", p.Spec.Of(s).Owner(), p.Spec.Of(&s.Package).At, p.imports[s.Package])
		}
	}
	return args
}

// deferredJSON returns JSON text with each reference looked up. A string that is just one variable takes the type of its value.
func (p *planner) deferredJSON(o *spec.Origin) Node {
	var parts Concat
	done := 0
	for _, use := range o.Uses {
		before, after, part := o.Text[done:use.At.From], o.Text[use.At.To:], env("Escape", p.lookup(use.Ref))
		opens := strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, `\"`)
		if done = use.At.To; !use.Secret && opens && after[0] == '"' && after[1] != ':' {
			before, done, part = before[:len(before)-1], done+1, env("Retype", p.lookup(use.Ref))
		}
		parts = append(parts, Const{before}, part)
	}
	return append(parts, Const{o.Text[done:]})
}
