// Package learned is the router that decides by weights that are built into the relay.
//
// It decides only what it is sure of, and what the history of the message's key has no say in.
package learned

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/history"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
	"github.com/hikyakuc/hikyakuc/stores"
)

// Config describes one learned router.
type Config struct {
	Settings settings.Learned
	// Weights is the file that ai train wrote. It is empty only for that command.
	Weights []byte
	Shadow  bool
	// StickyNext says that a sticky router follows, before any that asks a model.
	StickyNext bool
}

// An outcome is what the router did with a message.
type outcome uint8

const (
	chosen outcome = iota
	unsure
	unfamiliar
	corrected
	sticky
	noHistory
	audited
	shadowed
	outcomes
)

var outcomeNames = [outcomes]string{"chosen", "unsure", "unfamiliar", "corrected", "sticky", "store_error", "audited", "shadow"}

// claimed has the outcome for each claim of history.
var claimed = [...]outcome{history.Unknown: noHistory, history.Sticks: sticky, history.Corrected: corrected}

// A verdict is all that the router says of one outcome, destination and confidence. Messages share it.
type verdict struct {
	router.Decision
	attribute value.Value
}

// percents are the confidences that a verdict can have.
const percents = 101

type learner struct {
	Config
	router.Learner
	model     *classifier.Model
	threshold classifier.Threshold
	witness   history.Witness
	// verdicts are made on first use, so that a decision allocates nothing.
	verdicts []atomic.Pointer[[percents]atomic.Pointer[verdict]] // by outcome, label and whether it is a repeat

	counts         [outcomes]metric.Counter
	agreed, differ metric.Counter
}

// Router returns the router, not yet open.
func Router(c Config) router.Router {
	l := &learner{Config: c}
	l.Learner = router.Learner{Learned: c.Settings.WithDefaults(), Model: func() *classifier.Model { return l.model }}
	return router.Router{Type: "learned", Edits: true, Learner: &l.Learner, Open: l.open, Decide: l.decide}
}

func (l *learner) open(h *host.Host) (err error) {
	for o, name := range outcomeNames {
		l.counts[o] = h.Metrics.Counter(metric.LearnedDecisions, h.Name, name)
	}
	l.agreed, l.differ = h.Metrics.Counter(metric.LearnedAudits, h.Name, "agree"), h.Metrics.Counter(metric.LearnedAudits, h.Name, "disagree")
	if len(l.Weights) == 0 {
		return nil
	}
	if l.model, err = classifier.Parse(l.Weights); err != nil {
		return fmt.Errorf("weights: %w", err)
	}
	var supported bool
	if l.threshold, supported = l.model.Threshold(l.Precision); !supported {
		h.Log.Warn("the learned router decides nothing, since its examples do not support its precision", "precision", l.Precision,
			"help", "train it on more")
	}
	l.verdicts = make([]atomic.Pointer[[percents]atomic.Pointer[verdict]], 2*int(outcomes)*len(l.model.Labels))
	l.witness = history.NewWitness(h, l.StickyNext)
	history.SetExplainer(h, l.words)
	return nil
}

func (l *learner) decide(ctx context.Context, m *message.Message) (router.Decision, error) {
	if l.model == nil {
		return router.Decision{}, nil
	}
	guess := l.model.Classify(l.TextOf(m))
	o := l.judge(ctx, m, guess)
	l.counts[o].Add(1)
	v := l.verdict(o, guess)
	switch o {
	case chosen:
		m.SetAttribute("ai.decision", v.attribute)
	case shadowed:
		m.SetAttribute("ai.shadow", v.attribute)
	default:
	}
	return v.Decision, nil
}

// judge reads history last, and only for a message that it would otherwise decide.
func (l *learner) judge(ctx context.Context, m *message.Message, guess classifier.Guess) outcome {
	switch {
	case !guess.Familiar:
		return unfamiliar
	case !l.threshold.Passes(guess):
		return unsure
	}
	switch claim := l.witness.Claim(ctx, m); {
	case claim != history.Unclaimed:
		return claimed[claim]
	case l.Shadow:
		return shadowed
	case l.Audit > 0 && rand.Float64() < l.Audit && !decision.IsDryRun(ctx):
		return audited
	}
	return chosen
}

func (l *learner) verdict(o outcome, guess classifier.Guess) *verdict {
	index := 2 * (int(o)*len(l.model.Labels) + guess.Label)
	if guess.Repeat {
		index++
	}
	row := &l.verdicts[index]
	if row.Load() == nil {
		row.CompareAndSwap(nil, new([percents]atomic.Pointer[verdict]))
	}
	percent := int(guess.Confidence * (percents - 1))
	cell := &row.Load()[percent]
	if cell.Load() == nil {
		cell.Store(l.newVerdict(o, guess, float64(percent)/(percents-1)))
	}
	return cell.Load()
}

func (l *learner) newVerdict(o outcome, guess classifier.Guess, confidence float64) *verdict {
	name := l.model.Labels[guess.Label]
	d := &decision.Detail{Engine: "learned", Destinations: []string{}, Repeat: guess.Repeat, Why: l.why(o, name, confidence)}
	if o != unfamiliar {
		d.Confidence, d.LowConfidence = confidence, o == unsure
		d.Answers = []stores.Answer{{Candidate: name, P: confidence, Chosen: o == chosen || o == shadowed}}
	}
	v := &verdict{Decision: router.Decision{Detail: d}}
	switch o {
	case chosen:
		d.Destinations = []string{name}
		v.To, v.attribute = d.Destinations, asValue(d)
	case shadowed:
		d.Destinations = []string{name}
		v.attribute = asValue(map[string]any{"destinations": d.Destinations, "model": "", "confidence": confidence, "decision": d})
		v.Review = func(_ *message.Message, next []string) router.Decision {
			l.compare(name, next)
			return router.Decision{}
		}
	case audited:
		sure := l.verdict(chosen, guess)
		v.Review = func(m *message.Message, next []string) router.Decision {
			l.compare(name, next)
			if len(next) == 0 { // an audit must not send a sure message to the catch-all
				m.SetAttribute("ai.decision", sure.attribute)
			}
			return sure.Decision
		}
	default:
	}
	return v
}

func (l *learner) why(o outcome, name string, confidence float64) string {
	guess := fmt.Sprintf("the text is like those of %s (p=%.2f)", name, confidence)
	switch o {
	case unfamiliar:
		return "the text is unlike any example"
	case unsure:
		return fmt.Sprintf("%s, which is not sure enough for precision %v", guess, l.Precision)
	case corrected:
		return guess + ", but its key has a correction"
	case sticky:
		return guess + ", but it follows the last message of its key"
	case noHistory:
		return guess + ", but the history of its key cannot be read"
	case audited:
		return guess + ", and it was picked for an audit"
	case shadowed:
		return "it is a shadow; " + guess
	default:
		return guess
	}
}

// compare counts whether the next router agrees, if it has decided.
func (l *learner) compare(own string, next []string) {
	switch {
	case slices.Contains(next, own):
		l.agreed.Add(1)
	case len(next) > 0:
		l.differ.Add(1)
	}
}

func asValue(v any) value.Value {
	text, _ := json.Marshal(v) // its numbers are finite
	parsed, _ := value.Parse(string(text))
	return parsed
}

// words explains a record by today's weights.
func (l *learner) words(rec stores.CallRecord) []string {
	const most = 5
	if len(rec.Decision) == 0 {
		return nil
	}
	label := slices.Index(l.model.Labels, rec.Decision[0].Candidate)
	if label < 0 {
		return nil
	}
	return l.model.Words(l.TextOfState(rec.State), label, most)
}
