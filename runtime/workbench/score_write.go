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

// Past these a terminal is no help, and --json has it all.
const (
	widestMatrix = 12
	mostMisses   = 50
)

// Write lays s out for a terminal.
func (s *scoreReport) Write(w io.Writer, colors cli.Palette) {
	fmt.Fprintf(w, "%s: %d of %d correct, accuracy %.3f\n", colors.Bold("route "+s.Route), s.Correct, s.Cases, s.Accuracy)
	round := func(d time.Duration) time.Duration { return d.Round(10 * time.Microsecond) }
	fmt.Fprintf(w, "%d not decided by a model; latency p50 %v, p95 %v, max %v\n", s.FellBack, round(s.P50), round(s.P95), round(s.Max))
	if s.Unanswered > 0 {
		fmt.Fprintf(w, "%s\n", colors.Bad(fmt.Sprintf("%d got no answer from a model, and count as wrong", s.Unanswered)))
	}
	section := func(title string, rows func(io.Writer)) { writeSection(w, colors, title, rows) }
	section("Routers", s.routers)
	section("Destinations", s.destinations)
	if len(s.PerDestination) <= widestMatrix {
		section("Confusion (expected down, got across)", s.confusion)
	}
	if s.answered() > 0 {
		section(fmt.Sprintf("Calibration (expected error %.3f)", s.ECE), s.calibration)
	}
	if s.Sweep != nil {
		section("Thresholds", s.sweepTable)
	}
	if s.Correct < s.Cases {
		section("Misses", s.misses)
	}
	if s.Regressions != nil {
		section("Right in the baseline, and wrong now", func(w io.Writer) {
			for _, name := range s.Regressions {
				fmt.Fprintln(w, " ", cli.Line(name))
			}
		})
	}
	if text := firstError(s.Results); text != "" {
		fmt.Fprintf(w, "\n%s %s\n", colors.Bad("First error:"), text)
	}
}

func writeSection(w io.Writer, colors cli.Palette, title string, rows func(io.Writer)) {
	fmt.Fprintf(w, "\n%s\n", colors.Bold(title))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	table.Flush()
}

func (s *scoreReport) routers(w io.Writer) {
	fmt.Fprintln(w, "  \tcases\tdecided\tright")
	for _, name := range slices.Sorted(maps.Keys(s.Routers)) {
		r := s.Routers[name]
		fmt.Fprintf(w, "  %s\t%d\t%.1f%%\t%.1f%%\n", name, r.Decided, 100*float64(r.Decided)/float64(s.Cases), 100*float64(r.Correct)/float64(r.Decided))
	}
}

// firstError describes, for a terminal, the first result with an error. It is empty if there is none.
func firstError(results []caseResult) string {
	for _, r := range results {
		if r.Error != "" {
			return cli.Text(r.Name+": "+r.Error, "  ")
		}
	}
	return ""
}

func (s *scoreReport) destinations(w io.Writer) {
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

func (s *scoreReport) confusion(w io.Writer) {
	var columns []string
	for _, r := range s.Results {
		columns = append(columns, label(r.Got))
	}
	columns = setOf(columns)
	fmt.Fprintln(w, "  \t"+strings.Join(columns, "\t"))
	for _, expected := range slices.Sorted(maps.Keys(s.Confusion)) {
		fmt.Fprint(w, "  ", expected)
		for _, got := range columns {
			fmt.Fprint(w, "\t", s.Confusion[expected][got])
		}
		fmt.Fprintln(w)
	}
}

func (s *scoreReport) calibration(w io.Writer) {
	fmt.Fprintln(w, "  \tcases\tconfidence\taccuracy")
	for _, b := range s.Bins {
		if b.N > 0 {
			fmt.Fprintf(w, "  %.2f-%.2f\t%d\t%s %.2f\t%s %.2f\n", b.From, b.To, b.N, cli.Bar(b.Confidence, 20), b.Confidence, cli.Bar(b.Accuracy, 20), b.Accuracy)
		}
	}
}

func (s *scoreReport) misses(w io.Writer) {
	shown := 0
	for _, r := range s.Results {
		if r.Correct {
			continue
		}
		if shown++; shown > mostMisses {
			fmt.Fprintf(w, "  and %d more\n", s.Cases-s.Correct-mostMisses)
			return
		}
		by := cmp.Or(r.Router, "no") + " router"
		if r.Router == "ai" {
			by = fmt.Sprintf("p=%.2f", r.Confidence)
		} else if r.Unanswered {
			by = "no model answered"
		}
		fmt.Fprintf(w, "  %s\texpected %s\tgot %s\t%s\n", cli.Text(r.Name, "  "), label(r.Expect), label(r.Got), by)
	}
}
