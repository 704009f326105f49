// Package report says what was compiled, and why.
package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// A Report describes one relay.
type Report struct {
	Name        string       `json:"name"`
	SpecHash    string       `json:"spec_hash"`
	Drivers     []string     `json:"drivers"`
	Expressions []Expression `json:"expressions"`
	Packages    []Package    `json:"packages"`
}

// An Expression is one filter, program or template.
type Expression struct {
	At       string `json:"at"`
	Of       string `json:"of"`
	Language string `json:"language"`
	// Native is set if it became Go. If not, Reason says why it is interpreted.
	Native bool   `json:"native"`
	Reason string `json:"reason"`
}

// A Package is code that the relay links.
type Package struct {
	Path    string `json:"path"`
	Because string `json:"because"`
}

// New returns the report on a plan.
func New(p *plan.Plan) *Report {
	r := &Report{Name: p.Spec.Name, SpecHash: p.Hash, Drivers: p.Drivers, Expressions: []Expression{}}
	for _, e := range p.Expressions {
		reason := e.Interpreted
		if reason != "" && e.Language == plan.JQ {
			reason += "; interpreted jq is bounded in time only, not in memory"
		}
		r.Expressions = append(r.Expressions, Expression{
			At: e.Origin.At.String(), Of: e.Origin.Label() + " of " + e.Origin.Owner(),
			Language: string(e.Language), Native: reason == "", Reason: reason,
		})
	}
	for _, pkg := range p.Packages {
		if pkg.At.File != nil {
			pkg.Because += " (" + pkg.At.String() + ")"
		}
		r.Packages = append(r.Packages, Package{pkg.Path, pkg.Because})
	}
	return r
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Relay %s (spec %.12s), with drivers %s\n", r.Name, r.SpecHash, strings.Join(r.Drivers, ", "))
	if len(r.Expressions) > 0 {
		fmt.Fprintln(w, "\nExpressions")
	}
	for _, e := range r.Expressions {
		how := "compiled to Go"
		if !e.Native {
			how = "interpreted: " + e.Reason
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", e.At, e.Language, e.Of, how)
	}
	fmt.Fprintln(w, "\nLinked")
	for _, p := range r.Packages {
		fmt.Fprintf(w, "  %s\t%s\n", strings.Replace(p.Path, translate.Runtime, "runtime", 1), p.Because)
	}
	return w.Flush()
}
