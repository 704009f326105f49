package workbench

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

// A caseResult is what became of one case.
type caseResult struct {
	Name       string        `json:"name"`
	Expect     []string      `json:"expect"`
	Got        []string      `json:"got"`
	Router     string        `json:"router"`
	Model      string        `json:"model,omitempty"`
	Confidence float64       `json:"confidence"`
	Correct    bool          `json:"correct"`
	Latency    time.Duration `json:"latency_ns"`
	Error      string        `json:"error,omitempty"`
	// Unanswered says that a model was asked and failed. The case then counts as wrong, wherever it went.
	Unanswered bool   `json:"unanswered,omitempty"`
	Picks      []Pick `json:"picks,omitempty"`
}

// A Pick is what an ai or learned router found likeliest, sure or not. It has no destination if the text was unfamiliar.
type Pick struct {
	Router     string   `json:"router"`
	To         []string `json:"to"`
	Confidence float64  `json:"confidence"`
	// repeat says that the confidence is held against the precision itself.
	repeat bool
}

// picksOf returns the picks of a type of router, each with whether it is right.
func (s *scoreReport) picksOf(router string) iter.Seq2[Pick, bool] {
	return func(yield func(Pick, bool) bool) {
		for _, r := range s.Results {
			for _, p := range r.Picks {
				if p.Router == router && !yield(p, label(p.To) == label(r.Expect)) {
					return
				}
			}
		}
	}
}

// A routerShare counts the cases that a router decided.
type routerShare struct {
	Decided int `json:"decided"`
	Correct int `json:"correct"`
}

// A scoreReport sums results up.
type scoreReport struct {
	Route    string  `json:"route"`
	Cases    int     `json:"cases"`
	Correct  int     `json:"correct"`
	Accuracy float64 `json:"accuracy"`
	// FellBack counts the cases that no ai or learned router decided.
	FellBack int `json:"fell_back"`
	// Unanswered counts those for which a model failed.
	Unanswered int                     `json:"unanswered"`
	Routers    map[string]*routerShare `json:"routers"`
	Sweep      []sweepRow              `json:"sweep,omitempty"`
	// Regressions name the cases that were right in the baseline, and are wrong now.
	Regressions []string `json:"regressions,omitempty"`
	// ECE is the expected calibration error: how far confidence is from accuracy, on average.
	ECE            float64                     `json:"ece"`
	MinAccuracy    float64                     `json:"min_accuracy"`
	P50            time.Duration               `json:"latency_p50_ns"`
	P95            time.Duration               `json:"latency_p95_ns"`
	Max            time.Duration               `json:"latency_max_ns"`
	PerDestination map[string]*confusionCounts `json:"per_destination"`
	Confusion      map[string]map[string]int   `json:"confusion"`
	Bins           []confidenceBin             `json:"bins"`
	Results        []caseResult                `json:"results"`
}

// confusionCounts are the true positives, false positives and false negatives of a destination.
type confusionCounts struct {
	TP int `json:"tp"`
	FP int `json:"fp"`
	FN int `json:"fn"`
}

// A confidenceBin holds the means of the cases whose confidence is in a range.
type confidenceBin struct {
	From, To             float64
	N                    int
	Confidence, Accuracy float64
}

// newScore scores at least one result, and sets Correct in each.
func newScore(route string, results []caseResult, bins int, minAccuracy float64) *scoreReport {
	s := &scoreReport{
		Route: route, Cases: len(results), MinAccuracy: minAccuracy, Results: results,
		Routers: map[string]*routerShare{}, PerDestination: map[string]*confusionCounts{}, Confusion: map[string]map[string]int{},
	}
	var latencies []time.Duration
	for i := range results {
		s.count(&results[i])
		latencies = append(latencies, results[i].Latency)
	}
	slices.Sort(latencies)
	rank := func(percent int) time.Duration { return latencies[(len(latencies)*percent+99)/100-1] }
	s.Accuracy, s.P50, s.P95, s.Max = float64(s.Correct)/float64(s.Cases), rank(50), rank(95), rank(100)
	s.calibrate(bins)
	return s
}

func label(names []string) string { return cmp.Or(strings.Join(setOf(names), "+"), "(none)") }

func (s *scoreReport) count(r *caseResult) {
	expected, got := label(r.Expect), label(r.Got)
	router := cmp.Or(r.Router, "none")
	share := cmp.Or(s.Routers[router], new(routerShare))
	s.Routers[router] = share
	share.Decided++
	if r.Correct = expected == got && !r.Unanswered; r.Correct {
		s.Correct++
		share.Correct++
	}
	if r.Unanswered {
		s.Unanswered++
	}
	if r.Router != "ai" && r.Router != "learned" {
		s.FellBack++
	}
	if s.Confusion[expected] == nil {
		s.Confusion[expected] = map[string]int{}
	}
	s.Confusion[expected][got]++
	for _, name := range setOf(slices.Concat(r.Expect, r.Got)) {
		c := cmp.Or(s.PerDestination[name], new(confusionCounts))
		s.PerDestination[name] = c
		switch {
		case !slices.Contains(r.Got, name):
			c.FN++
		case slices.Contains(r.Expect, name):
			c.TP++
		default:
			c.FP++
		}
	}
}

// calibrate holds a model's confidence against its own picks, wherever the cases then went.
func (s *scoreReport) calibrate(bins int) {
	for i := range bins {
		s.Bins = append(s.Bins, confidenceBin{From: float64(i) / float64(bins), To: float64(i+1) / float64(bins)})
	}
	for p, right := range s.picksOf("ai") {
		b := &s.Bins[min(int(p.Confidence*float64(bins)+1e-9), bins-1)]
		b.N, b.Confidence = b.N+1, b.Confidence+p.Confidence
		if right {
			b.Accuracy++
		}
	}
	answered := s.answered()
	for i := range s.Bins {
		if b := &s.Bins[i]; b.N > 0 {
			s.ECE += math.Abs(b.Accuracy-b.Confidence) / float64(answered)
			b.Confidence, b.Accuracy = b.Confidence/float64(b.N), b.Accuracy/float64(b.N)
		}
	}
}

// answered counts the answers of models.
func (s *scoreReport) answered() (n int) {
	for range s.picksOf("ai") {
		n++
	}
	return n
}

// verdict returns why the score does not pass, or nil.
func (s *scoreReport) verdict() error {
	switch {
	case s.Unanswered > 0 && s.answered() == 0:
		return fmt.Errorf("no model answered, so the score is not a model's; %d of %d cases asked one", s.Unanswered, s.Cases)
	case s.Accuracy < s.MinAccuracy:
		return fmt.Errorf("accuracy %.3f is below --min-accuracy %v", s.Accuracy, s.MinAccuracy)
	case len(s.Regressions) > 0:
		return fmt.Errorf("%d of the cases that were right in the baseline are wrong now", len(s.Regressions))
	}
	return nil
}
