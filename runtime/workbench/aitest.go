package workbench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/classifier"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/stores"
)

// casesAtOnce is gentle on a provider's rate limit.
const casesAtOnce = 4

// routedProtocol marks the message of a case that stands for what the routers are given.
const routedProtocol = "case"

// aiTest dry-runs each case with no history and no cache, so that a score depends on the cases alone.
func (b *bench) aiTest(ctx context.Context, o *order.AITest) error {
	baseline, err := loadBaseline(o.Baseline)
	if err != nil {
		return err
	}
	needs, ask := relay.NeedsModels, askModel
	var answers *recording
	if o.Replay != "" {
		if answers, err = loadRecording(o.Replay); err != nil {
			return err
		}
		ask, needs = answers.replay, relay.NeedsNothing
	} else if o.Record != "" {
		if err := canRecord(o.Record); err != nil {
			return err
		}
		answers = newRecording()
		ask = answers.record
	}
	r, err := b.open(needs, noEndpoints, noTables, memoryStores, pastTheSteps)
	if err != nil {
		return err
	}
	defer r.Close()
	route, err := b.routeWith(o.Route, "route with an ai or learned router", "ai", "learned")
	if err != nil {
		return err
	}
	set, err := b.loadCases(o.Cases, route.Settings.Name)
	if err != nil {
		return err
	}
	set.keep("are a model's own decisions", func(c *aiCase) bool { return c.rank != classifier.ByModel })
	set.reportLeftOut()
	if len(set.cases) == 0 {
		return fmt.Errorf("%s has no cases for route %s", strings.Join(o.Cases, ", "), route.Settings.Name)
	}
	run := caseRunner{r, route.Settings, ask, o.TextPaths[route.Settings.Name]}
	results := b.runCases(ctx, run, set.cases)
	if o.Record != "" {
		if answers.allFailed() {
			return cli.WithStatus(cli.ExitInfrastructure, fmt.Errorf("no model answered, so nothing was recorded: %s", r.Mask(firstError(results))))
		}
		if err := answers.save(o.Record); err != nil {
			return cli.WithStatus(cli.ExitInfrastructure, err)
		}
	} else if o.Replay != "" && answers.missed > 0 {
		return fmt.Errorf("%s has no answer to %d of the questions; the spec or the cases have changed, so --record it again", o.Replay, answers.missed)
	}
	s := newScore(route.Settings.Name, results, o.Bins, o.MinAccuracy)
	if o.Sweep {
		s.sweep(learnerOf(route))
	}
	s.Regressions = baseline.regressions(results)
	if err := b.show(r, s, func(w io.Writer) { s.Write(w, b.colors) }); err != nil {
		return err
	}
	return cli.WithStatus(cli.ExitNo, s.verdict())
}

func askModel(ctx context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
	return m.Ask(ctx, q)
}

// routeWith returns the route with a name, or the only one, among those that have a router of one of some types.
func (b *bench) routeWith(name, kind string, types ...string) (relay.Route, error) {
	var names []string
	routes := map[string]relay.Route{}
	for _, r := range b.config.Routes {
		if slices.ContainsFunc(r.Routers, func(r router.Router) bool { return slices.Contains(types, r.Type) }) {
			names, routes[r.Settings.Name] = append(names, r.Settings.Name), r
		}
	}
	name, err := theOne("--route", name, kind, names)
	return routes[name], err
}

// learnerOf returns nil if the route has no learned router.
func learnerOf(route relay.Route) *router.Learner {
	for _, r := range route.Routers {
		if r.Learner != nil {
			return r.Learner
		}
	}
	return nil
}

// pastTheSteps is a change that lets a case of text or state pass the filter and the transforms, which
// expect a whole message. Steps that hide private values still apply.
func pastTheSteps(c *relay.Config) {
	for i, r := range c.Routes {
		if r.Filter != nil {
			c.Routes[i].Filter = func(m *message.Message) (bool, error) {
				if m.Protocol == routedProtocol {
					return true, nil
				}
				return r.Filter(m)
			}
		}
		for _, steps := range [][]transform.Step{r.Transforms, r.SecretTransforms} {
			for j, step := range steps {
				if step.Split != nil {
					steps[j].Split = func(m *message.Message) (transform.Parts, error) {
						if m.Protocol != routedProtocol {
							return step.Split(m)
						}
						return func(yield func([]byte, error) bool) { yield(m.Body(), nil) }, nil
					}
				}
				steps[j].Apply = func(ctx context.Context, m *message.Message) error {
					if m.Protocol != routedProtocol {
						return step.Apply(ctx, m)
					}
					if step.Hide != nil && json.Valid(m.Body()) {
						step.Hide(m)
					} else if step.Hide != nil {
						_ = step.Apply(ctx, m) // plain text has no fields to redact
					}
					return nil
				}
			}
		}
	}
}

// A caseRunner puts cases through one route.
type caseRunner struct {
	relay relay.OfflineRelay
	route settings.Route
	ask   model.Interceptor
	// textPaths are where in a body the templates of the route's routers look.
	textPaths [][]string
}

func (b *bench) runCases(ctx context.Context, run caseRunner, cases []aiCase) []caseResult {
	results := make([]caseResult, len(cases))
	var taken atomic.Int64
	finished := make(chan struct{})
	for range casesAtOnce {
		go func() {
			for i := taken.Add(1) - 1; i < int64(len(cases)); i = taken.Add(1) - 1 {
				results[i] = run.one(ctx, &cases[i])
				finished <- struct{}{}
			}
		}()
	}
	for done := range cases {
		b.progress(done, len(cases))
		<-finished
	}
	b.progress(len(cases), len(cases))
	return results
}

// messageOf returns the message of a case. A text goes where the routers' templates will find it.
func (run caseRunner) messageOf(c *aiCase) *message.Message {
	if c.Text == nil && c.State == nil {
		return c.message(bodyOf(append(c.Body, c.Data...)))
	}
	text := string(*cmp.Or(c.Text, c.State))
	body := []byte(text)
	if len(run.textPaths) > 0 && (c.Text != nil || !json.Valid(body)) {
		root := map[string]any{}
		for _, keys := range run.textPaths {
			holder := root
			for _, key := range keys[:len(keys)-1] {
				inner, ok := holder[key].(map[string]any)
				if !ok {
					inner = map[string]any{}
				}
				holder[key], holder = inner, inner
			}
			holder[keys[len(keys)-1]] = text
		}
		body = []byte(jsonText(root))
	}
	m := c.message(body)
	m.Protocol = routedProtocol
	return m
}

func (run caseRunner) one(ctx context.Context, c *aiCase) caseResult {
	ctx = model.WithInterceptor(ctx, func(ctx context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
		if c.State != nil { // which the template has made already
			stored := *q
			stored.Turns, stored.JSON = []model.Turn{{Role: "user", Content: string(*c.State)}}, q.JSON && json.Valid([]byte(*c.State))
			q = &stored
		}
		return run.ask(ctx, m, q)
	})
	start := time.Now()
	rep, err := run.relay.DryRun(ctx, run.route.From[0], run.route.Name, run.messageOf(c))
	result := caseResult{Name: string(c.Name), Expect: c.Expect, Got: []string{}, Latency: time.Since(start)}
	if err != nil {
		result.Error = err.Error()
		return result
	}
	routed := rep.Routes[0]
	result.Error = routed.Error
	if routed.Filtered {
		result.Error = "the route filters it out"
	}
	if d := routed.Decision; d != nil {
		result.Got = d.Destinations
		result.Router = d.Router
		result.Model = d.Model
		result.Confidence = d.Confidence
	}
	for _, tried := range routed.Routers {
		if tried.Err != nil {
			result.Error = cmp.Or(result.Error, tried.Err.Error())
			result.Unanswered = result.Unanswered || tried.Type == "ai"
		} else if tried.Detail != nil && (tried.Type == "ai" || tried.Type == "learned") {
			result.Picks = append(result.Picks, pickOf(tried.Type, tried.Detail))
		}
	}
	return result
}

// pickOf returns what a router would choose if it had no threshold.
func pickOf(router string, d *decision.Detail) Pick {
	p := Pick{Router: router, To: []string{}, Confidence: d.Confidence, repeat: d.Repeat}
	for _, a := range d.Answers {
		if a.Chosen {
			p.To = append(p.To, a.Candidate)
		}
	}
	if len(p.To) == 0 && len(d.Answers) > 0 {
		p.To = []string{slices.MaxFunc(d.Answers, func(a, b stores.Answer) int { return cmp.Compare(a.P, b.P) }).Candidate}
	}
	return p
}
