package report

import (
	"cmp"
	"fmt"
	htmltemplate "html/template"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"text/template"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/templates"
)

var functions = template.FuncMap{
	"join": func(list []string) string { return strings.Join(list, ", ") },
	"short": func(path string) string {
		return strings.TrimPrefix(path, strings.TrimSuffix(translate.Runtime, "runtime"))
	},
	"bytes": func(n int64) string {
		if n >= 1e6 {
			return fmt.Sprintf("%.1f MB", float64(n)/1e6)
		}
		return fmt.Sprintf("%.0f kB", math.Ceil(float64(n)/1e3))
	},
	// plain keeps the spec's text from steering a terminal.
	"plain": func(text string) string {
		quoted := strconv.QuoteToGraphic(text)
		return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
	},
}

// WriteText writes the report for a terminal.
func (r *Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	page := template.Must(template.New("report.txt").Funcs(functions).ParseFS(templates.Report, "report/report.txt"))
	return cmp.Or(page.Execute(w, r), w.Flush())
}

// WriteHTML writes the report as a page that loads nothing.
func (r *Report) WriteHTML(out io.Writer) error {
	page := htmltemplate.Must(htmltemplate.New("report.html").Funcs(functions).ParseFS(templates.Report, "report/report.html"))
	return page.Execute(out, struct {
		*Report
		Graph htmltemplate.HTML
	}{r, htmltemplate.HTML(GraphOf(r.plan, true).SVG())}) //nolint:gosec // it escapes its texts
}
