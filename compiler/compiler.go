// Package compiler turns a relay spec into Go source or a binary.
//
// The phases run one way: load, check, plan, emit, build. [Load] runs the first
// three, and needs no Go toolchain, secret or network.
package compiler

import (
	"encoding/json"
	"fmt"
	"go/token"
	"io"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/check"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/reference"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
)

// Options say how to load a spec.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// NoInterpreter makes an error of each expression that cannot become Go.
	NoInterpreter bool
	// StandardHTTP serves and sends with net/http, even where fasthttp would do.
	StandardHTTP bool
	// Package, if set, makes the relay a package of that name for a service to import. It can only be generated.
	Package string
	// Untrained leaves the weights of learned routers unread, for a command that writes them or runs no route.
	Untrained bool
	// Lint adds warnings about what is valid and may be unwise.
	Lint bool
}

// A Relay is a spec that has passed every check, and so will build.
type Relay struct{ plan *plan.Plan }

// Load reads and checks the spec in paths, which are files or folders. The relay
// is nil if any diagnostic is an error. The error is for a path that cannot be read.
func Load(paths []string, o Options) (*Relay, *Diagnostics, error) {
	if o.Package != "" && (!token.IsIdentifier(o.Package) || o.Package == "main" || o.Package == "_") {
		return nil, nil, fmt.Errorf("%q cannot be the name of a package to import", o.Package)
	}
	diags := new(Diagnostics)
	s, err := spec.Load(paths, o.Stdin, catalog.Types, &diags.list)
	if s == nil {
		return nil, diags, err
	}
	if !o.Untrained {
		s.ReadWeights(&diags.list)
	}
	check.Spec(s, &diags.list)
	p := plan.New(s, plan.Options{StandardHTTP: o.StandardHTTP, Library: o.Package}, &diags.list)
	if p != nil && o.NoInterpreter {
		for _, e := range p.Expressions {
			if e.Interpreted != "" {
				e.Origin.Errorf(&diags.list, "%s needs the interpreter: %s", e.Origin.Label(), e.Interpreted).
					Helpf("rewrite it, or build without --no-interpreter")
			}
		}
	}
	if diags.Errors() > 0 {
		return nil, diags, nil
	}
	if o.Lint {
		check.Lint(s, &diags.list)
	}
	return &Relay{p}, diags, nil
}

// Find returns the specs below a folder.
func Find(folder string) ([]string, error) { return spec.Find(folder) }

// IsSpec reports whether a YAML file is a whole spec, and not a part of one.
func IsSpec(path string) bool { return spec.IsSpec(path) }

// Name returns the name that the spec gives the relay.
func (r *Relay) Name() string { return r.plan.Spec.Name }

// Diagnostics are the errors and warnings about a spec.
type Diagnostics struct{ list diag.List }

// Errors returns the number of errors.
func (d *Diagnostics) Errors() int { return d.list.Count(diag.Error) }

// Warnings returns the number of warnings.
func (d *Diagnostics) Warnings() int { return d.list.Count(diag.Warning) }

// Print writes each with its source line, in source order.
func (d *Diagnostics) Print(w io.Writer, color bool) { d.list.Print(w, color) }

// MarshalJSON returns {"diagnostics": [{"at", "severity", "message", "help"}]}.
func (d *Diagnostics) MarshalJSON() ([]byte, error) { return d.list.MarshalJSON() }

// JoinedJSON is [Diagnostics.MarshalJSON] for several specs.
func JoinedJSON(all []*Diagnostics) (json.RawMessage, error) {
	var lists []*diag.List
	for _, d := range all {
		lists = append(lists, &d.list)
	}
	return diag.Marshal(lists...)
}

// Schema returns the JSON Schema of the spec format.
func Schema() ([]byte, error) { return reference.JSONSchema() }
