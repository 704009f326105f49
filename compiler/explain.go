package compiler

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/deploy"
	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/compiler/internal/report"
	"github.com/hikyakuc/hikyakuc/compiler/internal/toolchain"
)

// A Report says what a relay is made of, what it touches and what it promises. It marshals to JSON.
type Report = report.Report

// A Change is a difference between two reports.
type Change = report.Change

// Explain returns the report on r. It needs no Go toolchain, and so lacks sizes.
func (r *Relay) Explain() *Report { return report.New(r.plan) }

// Weigh is [Relay.Explain] with each module's size, from a build for Linux.
func (r *Relay) Weigh(ctx context.Context, progress func(step string)) (*Report, error) {
	files, err := emit.Files(r.plan, emit.Relay)
	if err != nil {
		return nil, err
	}
	weights, err := toolchain.Build{Package: files, Plugins: r.plugins(), Platform: toolchain.Host, Progress: progress}.Weigh(ctx)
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

// Deploy writes a file that runs r, for kubernetes, systemd or compose.
func (r *Relay) Deploy(w io.Writer, format string, o DeployOptions) error {
	if !slices.Contains(deploy.Formats, format) {
		return fmt.Errorf("there is no deployment format %q", format)
	}
	return deploy.Write(w, r.plan, format, o)
}
