package workbench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// casesAtOnce is gentle on a provider's rate limit.
const casesAtOnce = 4

type aiCase struct {
	sample
	Name   yamljson.Scalar `json:"name"`
	Route  string          `json:"route"`
	Data   json.RawMessage `json:"data"`
	Body   json.RawMessage `json:"body"`
	State  json.RawMessage `json:"state"`
	Expect []string        `json:"expect"`
}

// aiTest dry-runs each case with no history and no cache, so that a score depends on the cases alone.
func (b *bench) aiTest(ctx context.Context, o *order.AITest) error {
	needs := relay.NeedsModels
	var answers *tape
	if o.Replay != "" {
		var err error
		if answers, err = loadTape(o.Replay); err != nil {
			return err
		}
		ctx, needs = model.WithInterceptor(ctx, answers.replay), relay.NeedsNothing
	} else if o.Record != "" {
		if err := canRecord(o.Record); err != nil {
			return err
		}
		answers = newTape()
		ctx = model.WithInterceptor(ctx, answers.record)
	}
	r, err := b.open(needs, noEndpoints, memoryStores)
	if err != nil {
		return err
	}
	defer r.Close()
	route, err := b.aiRoute(o.Route)
	if err != nil {
		return err
	}
	cases, err := b.loadCases(o.Cases, route.Name)
	if err != nil {
		return err
	}
	results := b.runCases(ctx, r, route, cases)
	if o.Record != "" {
		if answers.allFailed() {
			return cli.WithStatus(cli.ExitInfrastructure, fmt.Errorf("no model answered, so nothing was recorded: %s", r.Mask(FirstError(results))))
		}
		if err := answers.save(o.Record); err != nil {
			return cli.WithStatus(cli.ExitInfrastructure, err)
		}
	} else if o.Replay != "" && answers.missed > 0 {
		return fmt.Errorf("%s has no answer to %d of the questions; the spec or the cases have changed, so --record it again", o.Replay, answers.missed)
	}
	s := newScore(route.Name, results, o.Bins, o.MinAccuracy)
	if err := b.show(r, s, func(w io.Writer) { s.Write(w, b.colors) }); err != nil || s.Accuracy >= o.MinAccuracy {
		return err
	}
	return cli.WithStatus(cli.ExitNo, fmt.Errorf("accuracy %.3f is below --min-accuracy %v", s.Accuracy, o.MinAccuracy))
}

func (b *bench) aiRoute(name string) (settings.Route, error) {
	var names []string
	routes := map[string]settings.Route{}
	for _, r := range b.config.Routes {
		if usesModel(r) {
			names, routes[r.Settings.Name] = append(names, r.Settings.Name), r.Settings
		}
	}
	name, err := theOne("--route", name, "route with an ai router", names)
	return routes[name], err
}

// loadCases returns the cases that name route, or no route.
func (b *bench) loadCases(path, route string) ([]aiCase, error) {
	var file struct {
		Cases []aiCase `json:"cases"`
	}
	if _, err := yamljson.Load(path, &file); err != nil {
		return nil, err
	}
	var errs []error
	for i := range file.Cases {
		c := &file.Cases[i]
		c.Name = cmp.Or(c.Name, yamljson.Scalar(fmt.Sprint("case ", i+1)))
		if c.Body == nil {
			c.Body = c.State
		}
		if (c.Data == nil) == (c.Body == nil) || c.Expect == nil {
			errs = append(errs, fmt.Errorf(`%s: %q needs "expect", and one of "data" and "body"`, path, c.Name))
		}
		if c.Route != "" && !slices.ContainsFunc(b.config.Routes, func(r relay.Route) bool { return r.Settings.Name == c.Route }) {
			errs = append(errs, fmt.Errorf("%s: %q is for %q, which is no route", path, c.Name, c.Route))
		}
		for _, name := range c.Expect {
			if !slices.ContainsFunc(b.config.Destinations, func(d relay.Destination) bool { return d.Settings.Name == name }) {
				errs = append(errs, fmt.Errorf("%s: %q expects %q, which is no destination", path, c.Name, name))
			}
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	cases := slices.DeleteFunc(file.Cases, func(c aiCase) bool { return c.Route != "" && c.Route != route })
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no cases for route %s", path, route)
	}
	if others := len(file.Cases) - len(cases); others > 0 {
		fmt.Fprintf(os.Stderr, "left out %d of %d cases, which name another route\n", others, len(file.Cases))
	}
	return cases, nil
}

func (b *bench) runCases(ctx context.Context, r relay.OfflineRelay, route settings.Route, cases []aiCase) []Result {
	results := make([]Result, len(cases))
	var taken atomic.Int64
	finished := make(chan struct{})
	for range casesAtOnce {
		go func() {
			for i := taken.Add(1) - 1; i < int64(len(cases)); i = taken.Add(1) - 1 {
				results[i] = runCase(ctx, r, route, &cases[i])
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

func runCase(ctx context.Context, r relay.OfflineRelay, route settings.Route, c *aiCase) Result {
	written := c.Body
	if written == nil {
		written = c.Data
	}
	start := time.Now()
	rep, err := r.DryRun(ctx, route.From[0], route.Name, c.message(bodyOf(written)))
	result := Result{Name: string(c.Name), Expect: c.Expect, Got: []string{}, Latency: time.Since(start)}
	if err != nil {
		result.Error = err.Error()
		return result
	}
	routed := rep.Routes[0]
	if result.Error = routed.Error; routed.Filtered {
		result.Error = "the route filters it out"
	}
	if d := routed.Decision; d != nil {
		result.Got, result.Router, result.Model, result.Confidence = d.Destinations, d.Router, d.Model, d.Confidence
	}
	for _, tried := range routed.Routers {
		if tried.Err != nil && result.Error == "" {
			result.Error = tried.Err.Error()
		}
	}
	return result
}
