package compiler

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/deploy"
	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
)

// A Report says what a relay is made of, what it touches and what it promises. It marshals to JSON.
type Report = report.Report

// A Change is a difference between two reports.
type Change = report.Change

// Explain returns the report on r. It needs no Go toolchain, and so lacks sizes.
func (r *Relay) Explain() *Report { return report.New(r.plan) }

// Resolved returns the spec as one YAML document, with its includes, presets and files in place. Credentials that are written out are masked.
func (r *Relay) Resolved() string { return strings.Join(r.plan.Spec.Show(), "\n") + "\n" }

// Line returns the text at FILE:LINE, as stacks and profiles name it, and whether that is a line of the spec.
func (r *Relay) Line(place string) (string, bool) {
	text, ok := r.plan.Spec.Line(place)
	return r.plan.Spec.Mask(text), ok
}

// PlaceOf returns FILE:LINE of the value at a path such as routes[0].transforms[1], or "".
func (r *Relay) PlaceOf(path string) string {
	for _, o := range r.plan.Spec.Origins {
		if o.Path == path {
			return r.plan.Spec.Place(o.At)
		}
	}
	return ""
}

// Weigh is [Relay.Explain] with each module's size, from a build for Linux.
func (r *Relay) Weigh(ctx context.Context, progress func(step string)) (*Report, error) {
	build, err := r.build(emit.Relay, progress)
	if err != nil {
		return nil, err
	}
	weights, err := build.Weigh(ctx)
	if err != nil {
		return nil, err
	}
	rep := r.Explain()
	rep.Weigh(weights)
	return rep, nil
}

// Graph returns a drawing of r as mermaid, dot, json or svg.
func (r *Relay) Graph(format string, deadLetters bool) ([]byte, error) {
	switch g := report.GraphOf(r.plan, deadLetters); format {
	case "mermaid":
		return []byte(g.Mermaid()), nil
	case "dot":
		return []byte(g.Dot()), nil
	case "svg":
		return []byte(g.SVG()), nil
	case "json":
		text, err := json.MarshalIndent(g, "", "  ")
		return append(text, '\n'), err
	}
	return nil, fmt.Errorf("there is no graph format %q", format)
}

// DeployOptions name the image or the binary to run. The defaults follow the relay's name.
type DeployOptions = deploy.Options

// Deploy writes a file that runs r, for kubernetes, systemd or compose, or that watches it, for prometheus or grafana.
func (r *Relay) Deploy(w io.Writer, format string, o DeployOptions) error {
	if !slices.Contains(deploy.Formats, format) {
		return fmt.Errorf("there is no deployment format %q", format)
	}
	return deploy.Write(w, r.plan, format, o)
}
