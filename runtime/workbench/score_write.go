package workbench

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// Write lays s out for a terminal.
func (s *Score) Write(w io.Writer, colors cli.Palette) {
	fmt.Fprintf(w, "%s: %d of %d correct, accuracy %.3f\n", colors.Bold("route "+s.Route), s.Correct, s.Cases, s.Accuracy)
	round := func(d time.Duration) time.Duration { return d.Round(10 * time.Microsecond) }
	fmt.Fprintf(w, "%d not decided by a model; latency p50 %v, p95 %v, max %v\n", s.FellBack, round(s.P50), round(s.P95), round(s.Max))
	section := func(title string, rows func(io.Writer)) {
		fmt.Fprintf(w, "\n%s\n", colors.Bold(title))
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		rows(table)
		table.Flush()
	}
	section("Destinations", s.destinations)
	section("Confusion (expected down, got across)", s.confusion)
	if s.FellBack < s.Cases {
		section(fmt.Sprintf("Calibration (expected error %.3f)", s.ECE), s.calibration)
	}
	if s.Correct < s.Cases {
		section("Misses", s.misses)
	}
	if text := FirstError(s.Results); text != "" {
		fmt.Fprintf(w, "\n%s %s\n", colors.Bad("First error:"), text)
	}
}

// FirstError describes, for a terminal, the first result with an error. It is empty if there is none.
func FirstError(results []Result) string {
	for _, r := range results {
		if r.Error != "" {
			return cli.Text(r.Name+": "+r.Error, "  ")
		}
	}
	return ""
}

func (s *Score) destinations(w io.Writer) {
	share := func(part, rest int) string {
		if part+rest == 0 {
			return "-"
		}
		return fmt.Sprintf("%.2f", float64(part)/float64(part+rest))
	}
	fmt.Fprintln(w, "  \tprecision\trecall\tcases")
	for _, name := range slices.Sorted(maps.Keys(s.PerDestination)) {
		c := s.PerDestination[name]
		fmt.Fprintf(w, "  %s\t%s\t%s\t%d\n", name, share(c.TP, c.FP), share(c.TP, c.FN), c.TP+c.FN)
	}
}

func (s *Score) confusion(w io.Writer) {
	var columns []string
	for _, r := range s.Results {
		columns = append(columns, label(r.Got))
	}
	columns = set(columns)
	fmt.Fprintln(w, "  \t"+strings.Join(columns, "\t"))
	for _, expected := range slices.Sorted(maps.Keys(s.Confusion)) {
		fmt.Fprint(w, "  ", expected)
		for _, got := range columns {
			fmt.Fprint(w, "\t", s.Confusion[expected][got])
		}
		fmt.Fprintln(w)
	}
}

func (s *Score) calibration(w io.Writer) {
	fmt.Fprintln(w, "  \tcases\tconfidence\taccuracy")
	for _, b := range s.Bins {
		if b.N > 0 {
			fmt.Fprintf(w, "  %.2f-%.2f\t%d\t%s %.2f\t%s %.2f\n", b.From, b.To, b.N, cli.Bar(b.Confidence, 20), b.Confidence, cli.Bar(b.Accuracy, 20), b.Accuracy)
		}
	}
}

func (s *Score) misses(w io.Writer) {
	for _, r := range s.Results {
		if r.Correct {
			continue
		}
		by := cmp.Or(r.Router, "no") + " router"
		if r.Router == "ai" {
			by = fmt.Sprintf("p=%.2f", r.Confidence)
		}
		fmt.Fprintf(w, "  %s\texpected %s\tgot %s\t%s\n", cli.Text(r.Name, "  "), label(r.Expect), label(r.Got), by)
	}
}
