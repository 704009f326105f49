// Package report reads a plan, and says what the relay promises, touches and links, and where its messages can go.
package report

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
)

// A Report describes one relay.
type Report struct {
	Name        string       `json:"name"`
	SpecHash    string       `json:"spec_hash"`
	Drivers     []string     `json:"drivers"`
	Routes      []Route      `json:"routes"`
	Protections []Protection `json:"security"`
	*Surface
	Expressions []Expression `json:"expressions"`
	HTTP        []Engine     `json:"http"`
	Packages    []Package    `json:"packages"`
	// Size and Modules are known only from a build.
	Size    int64    `json:"size,omitempty"`
	Modules []Module `json:"modules,omitempty"`

	plan *plan.Plan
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

// An Engine is the library behind one http listener or destination.
type Engine struct {
	At      string `json:"at"`
	Of      string `json:"of"`
	Library string `json:"library"`
	// Reason says why it is not fasthttp.
	Reason string `json:"reason"`
}

// A Package is code that the relay links.
type Package struct {
	Path    string `json:"path"`
	Because string `json:"because"`
}

// New returns the report on a plan.
func New(p *plan.Plan) *Report {
	r := &Report{Name: p.Spec.Name, SpecHash: p.Hash, Drivers: p.Drivers, Expressions: []Expression{}, Surface: SurfaceOf(p), plan: p}
	r.Routes, r.Protections = describeRoutes(p.Spec), describeProtections(p.Spec)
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
	r.HTTP = make([]Engine, len(p.Engines))
	for i, e := range p.Engines {
		r.HTTP[i] = Engine{At: e.Origin.KeyAt.String(), Of: e.Origin.Owner(), Library: "net/http", Reason: e.Standard}
		if e.Standard == "" {
			r.HTTP[i].Library = "fasthttp"
		}
	}
	for _, pkg := range p.Packages {
		if pkg.At.File != nil {
			pkg.Because += " (" + pkg.At.String() + ")"
		}
		r.Packages = append(r.Packages, Package{pkg.Path, pkg.Because})
	}
	return r
}
