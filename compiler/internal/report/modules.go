package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/toolchain"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A Module is a Go module that the relay links.
type Module struct {
	Path    string `json:"path"`
	Version string `json:"version,omitempty"`
	// Bytes is the size of its functions and variables, with their share of the table for stack traces.
	Bytes   int64  `json:"bytes"`
	At      string `json:"at,omitempty"`
	Because string `json:"because"`
}

// Weigh adds the modules of a build.
func (r *Report) Weigh(w *toolchain.Weights) {
	causes := slices.Clone(r.plan.Packages)
	slices.SortStableFunc(causes, func(a, b plan.Package) int { // what no key asks for would be there anyway
		if a.At.File == nil || b.At.File == nil {
			return cmp.Compare(a.At.String(), b.At.String())
		}
		return a.At.Compare(b.At)
	})
	modules, seen := map[string]*Module{}, map[string]bool{}
	var visit func(path string, cause plan.Package)
	visit = func(path string, cause plan.Package) {
		pkg, linked := w.Packages[path]
		if !linked || seen[path] {
			return
		}
		name := cmp.Or(pkg.Module.Path, "standard library")
		seen[path] = true
		if modules[name] == nil {
			modules[name] = &Module{Path: name, Version: pkg.Module.Version, At: cause.At.String(), Because: cause.Because}
		}
		modules[name].Bytes += pkg.Bytes
		for _, next := range pkg.Imports {
			visit(next, cause)
		}
	}
	always := plan.Package{Because: "every relay"}
	visit(translate.Runtime+"/relay", always)
	for _, cause := range causes {
		visit(cause.Path, cause)
	}
	for _, path := range slices.Sorted(maps.Keys(w.Packages)) {
		visit(path, plan.Package{Because: "the generated code"})
	}
	rest := w.Size
	for _, m := range modules {
		r.Modules, rest = append(r.Modules, *m), rest-m.Bytes
	}
	slices.SortFunc(r.Modules, func(a, b Module) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path)) })
	r.Size = w.Size
	r.Modules = append(r.Modules, Module{Path: "shared tables", Bytes: rest, Because: "types and strings of all modules"})
}
