package workbench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/durable"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
)

// A trainingReport says how the examples fared while each was held out of training.
type trainingReport struct {
	Route    string `json:"route"`
	File     string `json:"file"`
	Bytes    int    `json:"bytes"`
	Examples int    `json:"examples"`
	// Wanted is the spec's precision, and Supported says whether the examples bear it out.
	Wanted    float64 `json:"wanted_precision"`
	Supported bool    `json:"supported"`
	// Best is the highest precision that they bear out.
	Best float64 `json:"best_precision"`
	decisions
	// Doubts are the examples that were most surely taken for another destination. Their labels may be wrong.
	Doubts       []doubtfulLabel       `json:"doubts"`
	Destinations map[string]*decisions `json:"destinations"`
	Confusions   []confusion           `json:"confusions"`
}

// decisions has the share of some examples that would be decided, and of the decisions, the share that is right.
type decisions struct {
	Decided   float64 `json:"decided"`
	Precision float64 `json:"precision"`

	examples, decided, picked, right float64
}

func (t *decisions) close() {
	t.Decided, t.Precision = t.decided/max(t.examples, 1), t.right/max(t.picked, 1)
}

type doubtfulLabel struct {
	Text     string `json:"text"`
	Expected string `json:"expected"`
	Got      string `json:"got"`
}

func doubtsOf(m *classifier.Model, trials []classifier.Trial, most int) []doubtfulLabel {
	wrong := slices.DeleteFunc(slices.Clone(trials), func(t classifier.Trial) bool { return t.Guess.Label == t.Label || !t.Guess.Familiar })
	slices.SortStableFunc(wrong, func(a, b classifier.Trial) int { return cmp.Compare(b.Guess.Confidence, a.Guess.Confidence) })
	doubts := []doubtfulLabel{}
	for _, t := range wrong[:min(most, len(wrong))] {
		doubts = append(doubts, doubtfulLabel{t.Text, m.Labels[t.Label], m.Labels[t.Guess.Label]})
	}
	return doubts
}

type confusion struct {
	Expected string `json:"expected"`
	Got      string `json:"got"`
	Count    int    `json:"count"`
}

func (b *bench) train(ctx context.Context, o *order.Train) error {
	if err := b.inspect(); err != nil {
		return err
	}
	route, err := b.routeWith(o.Route, "route with a learned router", "learned")
	if err != nil {
		return err
	}
	name, learner := route.Settings.Name, learnerOf(route)
	set, err := b.loadCases(o.Cases, name)
	if err != nil {
		return err
	}
	set.keep("do not name exactly one destination", func(c *aiCase) bool { return len(c.Expect) == 1 })
	examples, err := b.examplesOf(ctx, set, route)
	set.reportLeftOut()
	if err != nil {
		return err
	}
	model, trials, err := classifier.Train(examples)
	if err != nil {
		return err
	}
	file := model.Encode()
	if err := replaceWeights(o.Files[name], file); err != nil {
		return err
	}
	r := newTrainingReport(model, trials, learner.Precision)
	r.Route, r.File, r.Bytes = name, o.Files[name], len(file)
	return b.show(masked{}, r, func(w io.Writer) { r.write(w, b.colors) })
}

// examplesOf returns what the learned router would read of each case. A whole message goes through the route's steps first.
func (b *bench) examplesOf(ctx context.Context, set *caseSet, route relay.Route) (examples []classifier.Example, _ error) {
	learner := learnerOf(route)
	var text string
	read := router.Router{Decide: func(_ context.Context, m *message.Message) (router.Decision, error) {
		text = learner.TextOf(m)
		return router.Decision{}, nil
	}}
	r, err := b.open(relay.NeedsNothing, noEndpoints, noTables, memoryStores, func(c *relay.Config) {
		for i := range c.Routes {
			c.Routes[i].Routers = []router.Router{read}
		}
	})
	if err != nil {
		return nil, err
	}
	set.keep("give the router no text", func(c *aiCase) bool {
		text = ""
		switch {
		case c.Text != nil:
			text = string(*c.Text)
		case c.State != nil:
			text = learner.TextOfState(string(*c.State))
		default:
			_, _ = r.DryRun(ctx, route.Settings.From[0], route.Settings.Name, caseRunner{}.messageOf(c)) // the route exists
		}
		examples = append(examples, classifier.Example{Text: strings.Clone(text), Label: c.Expect[0], Rank: c.rank})
		return strings.TrimSpace(text) != ""
	})
	return examples, r.Close()
}

// replaceWeights writes the file whole or not at all, and never over one of another kind.
func replaceWeights(path string, file []byte) error {
	if old, err := os.ReadFile(path); err == nil && len(old) > 0 && !strings.HasPrefix(string(old), classifier.Magic) {
		return fmt.Errorf("%s is not a file of weights, so it is left as it is; remove it, or name another", path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = durable.Replace(path, path+".partial", file, 0o644)
	}
	return cli.WithStatus(cli.ExitInfrastructure, err)
}

func newTrainingReport(m *classifier.Model, trials []classifier.Trial, precision float64) *trainingReport {
	const worst = 10
	threshold, supported := m.Threshold(precision)
	r := &trainingReport{Examples: len(trials), Wanted: precision, Supported: supported, Destinations: map[string]*decisions{}, Confusions: []confusion{}}
	r.Best, r.Doubts = math.Floor(m.BestPrecision()*100)/100, doubtsOf(m, trials, worst)
	for _, name := range m.Labels {
		r.Destinations[name] = new(decisions)
	}
	confused := map[confusion]int{}
	for _, t := range trials {
		expected, got := m.Labels[t.Label], m.Labels[t.Guess.Label]
		if expected != got && t.Guess.Familiar {
			confused[confusion{Expected: expected, Got: got}]++
		}
		r.examples++
		r.Destinations[expected].examples++
		if !threshold.Passes(t.Guess) {
			continue
		}
		r.decided, r.picked = r.decided+1, r.picked+1
		r.Destinations[expected].decided++
		r.Destinations[got].picked++
		if expected == got {
			r.right++
			r.Destinations[got].right++
		}
	}
	r.close()
	for _, t := range r.Destinations {
		t.close()
	}
	for c, n := range confused {
		r.Confusions = append(r.Confusions, confusion{c.Expected, c.Got, n})
	}
	slices.SortFunc(r.Confusions, func(a, b confusion) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Expected, b.Expected), cmp.Compare(a.Got, b.Got))
	})
	r.Confusions = r.Confusions[:min(worst, len(r.Confusions))]
	return r
}

func (r *trainingReport) write(w io.Writer, colors cli.Palette) {
	fmt.Fprintf(w, "%s: wrote %s (%.0f kB) from %d distinct examples of %d destinations\n",
		colors.Bold("route "+r.Route), r.File, float64(r.Bytes)/1000, r.Examples, len(r.Destinations))
	if r.Supported {
		fmt.Fprintf(w, "Of examples held out, it decides %.1f%%, and %.1f%% of those rightly (precision: %v).\n", 100*r.Decided, 100*r.Precision, r.Wanted)
	} else {
		fmt.Fprintln(w, colors.Bad(fmt.Sprintf("It will decide nothing: these examples do not support precision %v, only %v. Add more, mend wrong labels, or lower that.", r.Wanted, r.Best)))
	}
	writeSection(w, colors, "Destinations", func(w io.Writer) {
		fmt.Fprintln(w, "  \texamples\tdecided\tright")
		for _, name := range slices.Sorted(maps.Keys(r.Destinations)) {
			t := r.Destinations[name]
			fmt.Fprintf(w, "  %s\t%.0f\t%.1f%%\t%s\n", name, t.examples, 100*t.Decided, percentIf(t.picked > 0, t.Precision))
		}
	})
	if len(r.Confusions) == 0 {
		return
	}
	writeSection(w, colors, "Worst confusions, sure or not", func(w io.Writer) {
		for _, c := range r.Confusions {
			fmt.Fprintf(w, "  %d\t%s\ttaken for %s\n", c.Count, c.Expected, c.Got)
		}
	})
	writeSection(w, colors, "Labels to check", func(w io.Writer) {
		for _, d := range r.Doubts {
			fmt.Fprintf(w, "  %s\treads like %s\t%.70s\n", d.Expected, d.Got, d.Text)
		}
	})
}
