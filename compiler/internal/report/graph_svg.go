package report

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"
	"unicode/utf8"
)

var fills = map[string]string{"source": "#dcf0e3", "route": "#e1ebfa", "destination": "#fdf0d5", "dead_letter": "#fbe0dd"}

// The measures of a drawing, in pixels. Its font is monospaced, so that text can be measured without it.
const (
	charWidth  = 7.3
	lineHeight = 16
	padding    = 10
	rowGap     = 16
	columnGap  = 70
	arcRoom    = 130
	// The most characters of a note, and of a label.
	noteChars  = 36
	labelChars = 26
)

type box struct{ x, y, width, height float64 }

func (b box) right() float64  { return b.x + b.width }
func (b box) middle() float64 { return b.y + b.height/2 }

// layout puts sources, routes and destinations in a column each. Edges within
// the last column become arcs beside it, so that none crosses a node.
func (g *Graph) layout() (boxes map[string]box, width, height float64) {
	var columns [3][]Node
	for _, n := range g.Nodes {
		i := map[string]int{"route": 1, "destination": 2, "dead_letter": 2}[n.Kind]
		columns[i] = append(columns[i], n)
	}
	heightOf := func(n Node) float64 { return float64(2*padding + lineHeight*(1+len(n.Notes)) - 4) }
	var heights [3]float64
	for i, column := range columns {
		for _, n := range column {
			heights[i] += heightOf(n) + rowGap
		}
		height = max(height, heights[i]+rowGap)
	}
	labelled := 0
	for _, e := range g.Edges {
		if e.Kind != "fallback" {
			labelled = max(labelled, utf8.RuneCountInString(clip(e.Label, labelChars)))
		}
	}
	boxes, width = map[string]box{}, rowGap
	for i, column := range columns {
		chars, y := 0, (height-heights[i]+rowGap)/2
		for _, n := range column {
			for _, line := range n.lines() {
				chars = max(chars, utf8.RuneCountInString(clip(line, max(noteChars, len(n.Name)))))
			}
		}
		w := float64(chars)*charWidth + 2*padding
		for _, n := range column {
			boxes[n.ID] = box{width, y, w, heightOf(n)}
			y += heightOf(n) + rowGap
		}
		width += w + [...]float64{columnGap, columnGap + 20 + float64(labelled)*charWidth, arcRoom}[i]
	}
	return boxes, width, height
}

// SVG returns a drawing that needs no other file. A title shows what a label had no room for.
func (g *Graph) SVG() string {
	boxes, width, height := g.layout()
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" role="img" `+
		`font-family="ui-monospace, DejaVu Sans Mono, monospace" font-size="12">`+"\n", width, height)
	fmt.Fprintf(&b, `<title>%s</title><rect width="100%%" height="100%%" fill="#fff"/>`+"\n", html.EscapeString(g.Name))
	b.WriteString(`<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z" fill="#52606d"/></marker>` + "\n")
	// Several edges into one node arrive one above the other, each with its label.
	arrivals, arrived := map[string]int{}, map[string]int{}
	for _, e := range g.Edges {
		if boxes[e.From].x != boxes[e.To].x {
			arrivals[e.To]++
		}
	}
	var labels strings.Builder
	for _, e := range g.Edges {
		from, to := boxes[e.From], boxes[e.To]
		style := map[string]string{"flow": `stroke="#52606d"`, "dead_letter": `stroke="#d9776c" stroke-dasharray="2 3"`}[e.Kind]
		style = cmp.Or(style, `stroke="#52606d" stroke-dasharray="6 4"`)
		if from.x == to.x {
			reach := from.right() + min(28+math.Abs(to.y-from.y)/5, arcRoom-rowGap)
			fmt.Fprintf(&b, `<path d="M%.0f %.0fC%.0f %.0[2]f %.0[3]f %.0f %.0[1]f %.0[4]f" `, from.right(), from.middle()+6, reach, to.middle()-6)
			writeLabel(&labels, from.right()+(reach-from.right())*3/4+4, (from.middle()+to.middle())/2+4, "start", e.Label)
		} else {
			arrived[e.To]++
			y, bend := to.y+to.height*float64(arrived[e.To])/float64(arrivals[e.To]+1), from.right()+columnGap/2
			fmt.Fprintf(&b, `<path d="M%.0f %.0fC%.0f %.0[2]f %.0[3]f %.0f %.0f %.0[4]fH%.0[6]f" `, from.right(), from.middle(), bend, y, bend+columnGap/2-8, to.x)
			writeLabel(&labels, to.x-12, y-4, "end", e.Label)
		}
		b.WriteString(`fill="none" marker-end="url(#arrow)" ` + style + "/>\n")
	}
	for _, n := range g.Nodes {
		writeNode(&b, n, boxes[n.ID])
	}
	return b.String() + labels.String() + "</svg>\n"
}

func writeLabel(b *strings.Builder, x, y float64, anchor, label string) {
	if label != "" {
		fmt.Fprintf(b, `<text x="%.0f" y="%.0f" text-anchor="%s" font-size="11" fill="#52606d"><title>%s</title>%s</text>`+"\n",
			x, y, anchor, html.EscapeString(label), html.EscapeString(clip(label, labelChars)))
	}
}

func writeNode(b *strings.Builder, n Node, at box) {
	fmt.Fprintf(b, `<g class="%s"><title>%s</title><rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" rx="6" fill="%s" stroke="#9aa5b1"/>`,
		n.Kind, html.EscapeString(strings.Join(append([]string{n.Name}, n.Notes...), "\n")), at.x, at.y, at.width, at.height, fills[n.Kind])
	x, y := at.x+padding, at.y+padding+10
	fmt.Fprintf(b, `<text x="%.0f" y="%.0f" font-weight="bold" fill="#1f2933">%s</text>`, x, y, html.EscapeString(n.Name))
	for _, note := range n.Notes {
		y += lineHeight
		fmt.Fprintf(b, `<text x="%.0f" y="%.0f" fill="#3e4c59">%s</text>`, x, y, html.EscapeString(clip(note, noteChars)))
	}
	b.WriteString("</g>\n")
}
