package workbench

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A sweepRow says what a router would do, at one threshold, with the cases that reached it.
type sweepRow struct {
	Router string `json:"router"`
	// Setting is the key and value that give the threshold.
	Setting   string  `json:"setting"`
	Threshold float64 `json:"threshold"`
	Decided   float64 `json:"decided"`
	Precision float64 `json:"precision"`
}

// sweep fills in s.Sweep. The learner may be nil.
func (s *scoreReport) sweep(learner *router.Learner) {
	for _, precision := range []float64{0.8, 0.9, 0.95, 0.97, 0.98, 0.99} {
		if learner == nil {
			break
		}
		t, _ := learner.Model().Threshold(precision)
		threshold := math.Floor(float64(t.Confidence)*100) / 100 // as a pick has its confidence
		s.addSweepRow("learned", fmt.Sprint("precision: ", precision), threshold, func(p Pick) bool {
			if p.repeat {
				return p.Confidence >= precision
			}
			return p.Confidence >= threshold
		})
	}
	for _, threshold := range []float64{0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99} {
		s.addSweepRow("ai", fmt.Sprint("min_confidence: ", threshold), threshold, func(p Pick) bool { return p.Confidence >= threshold })
	}
}

func (s *scoreReport) addSweepRow(router, setting string, threshold float64, sure func(Pick) bool) {
	var reached, decided, correct float64
	for p, right := range s.picksOf(router) {
		reached++
		if len(p.To) == 0 || !sure(p) {
			continue
		}
		decided++
		if right {
			correct++
		}
	}
	if reached > 0 {
		s.Sweep = append(s.Sweep, sweepRow{router, setting, min(threshold, 1), decided / reached, correct / max(decided, 1)})
	}
}

func (s *scoreReport) sweepTable(w io.Writer) {
	fmt.Fprintln(w, "  \t\tthreshold\tdecided\tright")
	for _, row := range s.Sweep {
		fmt.Fprintf(w, "  %s\t%s\t%.2f\t%.1f%%\t%s\n", row.Router, row.Setting, row.Threshold, 100*row.Decided, percentIf(row.Decided > 0, row.Precision))
	}
}

func percentIf(known bool, share float64) string {
	if !known {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// A baseline counts the cases that an earlier run got right, by their name and what they expect.
type baseline map[[2]string]int

func loadBaseline(path string) (baseline, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	var earlier struct{ Results []caseResult }
	if json.Unmarshal(value.TrimBOM(text), &earlier) != nil || len(earlier.Results) == 0 {
		return nil, fmt.Errorf("--baseline: %s is not a report that ai test --json wrote", path)
	}
	right := baseline{}
	for _, r := range earlier.Results {
		if r.Correct {
			right[[2]string{r.Name, label(r.Expect)}]++
		}
	}
	return right, nil
}

// regressions uses b up. Cases may share a name, so those that are still right are taken off first.
func (b baseline) regressions(results []caseResult) (names []string) {
	for _, correct := range []bool{true, false} {
		for _, r := range results {
			if key := [2]string{r.Name, label(r.Expect)}; r.Correct == correct && b[key] > 0 {
				b[key]--
				if !correct {
					names = append(names, r.Name)
				}
			}
		}
	}
	return names
}
