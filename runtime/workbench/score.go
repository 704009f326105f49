package workbench

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// A Result is what became of one case.
type Result struct {
	Name       string        `json:"name"`
	Expect     []string      `json:"expect"`
	Got        []string      `json:"got"`
	Router     string        `json:"router"`
	Model      string        `json:"model,omitempty"`
	Confidence float64       `json:"confidence"`
	Correct    bool          `json:"correct"`
	Latency    time.Duration `json:"latency_ns"`
	Error      string        `json:"error,omitempty"`
}

// A Score sums results up.
type Score struct {
	Route    string  `json:"route"`
	Cases    int     `json:"cases"`
	Correct  int     `json:"correct"`
	Accuracy float64 `json:"accuracy"`
	// FellBack counts the cases that no ai router decided.
	FellBack int `json:"fell_back"`
	// ECE is the expected calibration error: how far confidence is from accuracy, on average.
	ECE            float64                   `json:"ece"`
	MinAccuracy    float64                   `json:"min_accuracy"`
	P50            time.Duration             `json:"latency_p50_ns"`
	P95            time.Duration             `json:"latency_p95_ns"`
	Max            time.Duration             `json:"latency_max_ns"`
	PerDestination map[string]*Counts        `json:"per_destination"`
	Confusion      map[string]map[string]int `json:"confusion"`
	Bins           []Bin                     `json:"bins"`
	Results        []Result                  `json:"results"`
}

// Counts are the true positives, false positives and false negatives of a destination.
type Counts struct {
	TP int `json:"tp"`
	FP int `json:"fp"`
	FN int `json:"fn"`
}

// A Bin holds the means of the cases whose confidence is in a range.
type Bin struct {
	From, To             float64
	N                    int
	Confidence, Accuracy float64
}

// newScore scores at least one result, and sets Correct in each.
func newScore(route string, results []Result, bins int, minAccuracy float64) *Score {
	s := &Score{
		Route: route, Cases: len(results), MinAccuracy: minAccuracy, Results: results,
		PerDestination: map[string]*Counts{}, Confusion: map[string]map[string]int{},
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

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func label(names []string) string { return cmp.Or(strings.Join(set(names), "+"), "(none)") }

func (s *Score) count(r *Result) {
	expected, got := label(r.Expect), label(r.Got)
	if r.Correct = expected == got; r.Correct {
		s.Correct++
	}
	if r.Router != "ai" {
		s.FellBack++
	}
	if s.Confusion[expected] == nil {
		s.Confusion[expected] = map[string]int{}
	}
	s.Confusion[expected][got]++
	for _, name := range set(slices.Concat(r.Expect, r.Got)) {
		c := cmp.Or(s.PerDestination[name], new(Counts))
		switch s.PerDestination[name] = c; {
		case !slices.Contains(r.Got, name):
			c.FN++
		case slices.Contains(r.Expect, name):
			c.TP++
		default:
			c.FP++
		}
	}
}

func (s *Score) calibrate(bins int) {
	for i := range bins {
		s.Bins = append(s.Bins, Bin{From: float64(i) / float64(bins), To: float64(i+1) / float64(bins)})
	}
	for _, r := range s.Results {
		if r.Router != "ai" {
			continue
		}
		b := &s.Bins[min(int(r.Confidence*float64(bins)+1e-9), bins-1)]
		if b.N, b.Confidence = b.N+1, b.Confidence+r.Confidence; r.Correct {
			b.Accuracy++
		}
	}
	for i := range s.Bins {
		if b := &s.Bins[i]; b.N > 0 {
			s.ECE += math.Abs(b.Accuracy-b.Confidence) / float64(s.Cases-s.FellBack)
			b.Confidence, b.Accuracy = b.Confidence/float64(b.N), b.Accuracy/float64(b.N)
		}
	}
}
