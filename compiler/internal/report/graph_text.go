package report

import (
	"fmt"
	"strconv"
	"strings"
)

const labelWidth = 60

func (n Node) lines() []string {
	lines := []string{n.Name}
	for _, note := range n.Notes {
		lines = append(lines, clip(note, labelWidth))
	}
	return lines
}

// Mermaid returns a flowchart.
func (g *Graph) Mermaid() string {
	// Mermaid reads markup in a label, and has #n; for the character n.
	escape := func(text string) string {
		var b strings.Builder
		for _, r := range text {
			if strings.ContainsRune("\"#&<>`|\\$%*", r) {
				fmt.Fprintf(&b, "#%d;", r)
			} else {
				b.WriteRune(r)
			}
		}
		return b.String()
	}
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	ids := map[string]string{} // a name may be a keyword there
	for i, n := range g.Nodes {
		lines := n.lines()
		for j := range lines {
			lines[j] = escape(lines[j])
		}
		shape := map[string]string{"source": `(["%s"])`, "route": `{{"%s"}}`, "destination": `["%s"]`, "dead_letter": `[("%s")]`}[n.Kind]
		ids[n.ID] = "n" + strconv.Itoa(i)
		fmt.Fprintf(&b, "  %s"+shape+"\n", ids[n.ID], strings.Join(lines, "<br>"))
	}
	for _, e := range g.Edges {
		arrow := "-.->"
		if e.Kind == "flow" {
			arrow = "-->"
		}
		if e.Label != "" {
			arrow += `|"` + escape(clip(e.Label, labelWidth)) + `"|`
		}
		fmt.Fprintf(&b, "  %s %s %s\n", ids[e.From], arrow, ids[e.To])
	}
	return b.String()
}

// Dot returns the graph for Graphviz.
func (g *Graph) Dot() string {
	quote := func(text string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;").Replace(text) + `"`
	}
	var b strings.Builder
	fmt.Fprintf(&b, "digraph %s {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"]\n  edge [fontname=\"sans-serif\", fontsize=10]\n", quote(g.Name))
	for _, n := range g.Nodes {
		fmt.Fprintf(&b, "  %s [label=%s, fillcolor=%q]\n", quote(n.ID), quote(strings.Join(n.lines(), "\n")), fills[n.Kind])
	}
	for _, e := range g.Edges {
		style := "dashed"
		if e.Kind == "flow" {
			style = "solid"
		}
		fmt.Fprintf(&b, "  %s -> %s [label=%s, style=%s]\n", quote(e.From), quote(e.To), quote(clip(e.Label, labelWidth)), style)
	}
	return b.String() + "}\n"
}
