package workbench

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestScoreOfKnownResults(t *testing.T) {
	ab := []string{"a", "b"}
	s := newScore("r", []caseResult{
		{Expect: ab, Got: []string{"b", "a"}, Router: "ai", Picks: []Pick{{Router: "ai", To: []string{"b", "a"}, Confidence: 1}}, Latency: 1},
		{Expect: ab[:1], Got: ab[1:], Router: "ai", Picks: []Pick{{Router: "ai", To: ab[1:], Confidence: 0.8}}, Latency: 2},
		{Expect: ab[:1], Got: ab[:1], Router: "ai", Picks: []Pick{{Router: "ai", To: ab[:1], Confidence: 0.3}}, Latency: 3},
		{Expect: ab[1:], Latency: 4},
	}, 2, 0)
	got := fmt.Sprintf("%v %d %.3f %v %v %v %v %v", s.Accuracy, s.FellBack, s.ECE, *s.PerDestination["a"], *s.PerDestination["b"], s.Confusion, s.P50, s.P95)
	if want := "0.5 1 0.500 {2 0 1} {1 1 1} map[a:map[a:1 b:1] a+b:map[a+b:1] b:map[(none):1]] 2ns 4ns"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if b := s.Bins[1]; b.N != 2 || b.Accuracy != 0.5 || math.Abs(b.Confidence-0.9) > 1e-9 {
		t.Errorf("the upper bin is %+v", b)
	}
}

func TestAModelIsScoredOnItsOwnPick(t *testing.T) {
	s := newScore("r", []caseResult{{Expect: []string{"billing"}, Got: []string{"returns"}, Router: "ai", Picks: []Pick{{Router: "ai", To: []string{"billing"}, Confidence: 0.88}}}}, 1, 0)
	if s.Accuracy != 0 || s.Bins[0].Accuracy != 1 {
		t.Errorf("accuracy is %v, and that of the model %v", s.Accuracy, s.Bins[0].Accuracy)
	}
}

func TestAFallbackEarnsNothingForAModelThatIsDown(t *testing.T) {
	desk := []string{"front-desk"}
	down := caseResult{Expect: desk, Got: desk, Router: "static", Unanswered: true}
	if err := newScore("r", []caseResult{down, down}, 1, 0).verdict(); err == nil || !strings.Contains(err.Error(), "no model answered") {
		t.Errorf("with no answer: %v", err)
	}
	answered := caseResult{Expect: desk, Got: desk, Router: "ai", Picks: []Pick{{Router: "ai", To: desk, Confidence: 1}}}
	if s := newScore("r", []caseResult{down, answered}, 1, 0.9); s.Accuracy != 0.5 || s.verdict() == nil {
		t.Errorf("with one answer of two, accuracy is %v", s.Accuracy)
	}
}
