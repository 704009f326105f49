package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intake"
	"github.com/hikyakuc/hikyakuc/runtime/internal/logs"
	"github.com/hikyakuc/hikyakuc/runtime/internal/offline"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// OpenOffline opens p without its sources or its admin API. It is for the
// workbench, which alone can name its types.
func OpenOffline(p Program, o offline.Options) (offline.Relay, error) {
	masker := new(secret.Masker)
	c, env := describe(p, options{envFile: o.EnvFile, vars: o.Vars}, masker)
	env.problems = slices.DeleteFunc(env.problems, func(err error) bool {
		_, ofModel := errors.AsType[modelNeed](err)
		return o.Needs == offline.Nothing || o.Needs == offline.Models && !ofModel
	})
	if len(env.problems) > 0 {
		return nil, fmt.Errorf("%w:\n%w", offline.ErrEnvironment, masker.MaskError(errors.Join(env.problems...)))
	}
	c.Metrics, c.Admin, c.Server.Readiness.Models = nil, nil, false
	c.Logs.Level, c.Logs.Format = o.LogLevel, "text"
	r := newRelay(p.Name, c, logs.New(c.Logs, masker), masker)
	if err := r.openRoutes(c); err != nil {
		return nil, masker.MaskError(err)
	}
	for _, s := range c.Sources {
		r.sources = append(r.sources, newSource(r, s))
	}
	return control{r}, nil
}

// control puts messages through a relay from outside its sources.
type control struct{ *relay }

func (c control) Mask(text string) string { return c.Masker.Mask(text) }

func (c control) Close() error {
	c.buffer.awaitEmpty()
	defer c.cancelAll()
	return c.close()
}

// find returns a source, and those of its routes that have the name, or all if it is empty.
func (c control) find(name, only string) (*source, []*route, error) {
	i := slices.IndexFunc(c.sources, func(s *source) bool { return s.name == name })
	if i < 0 {
		return nil, nil, fmt.Errorf("there is no source %q", name)
	}
	routes := slices.DeleteFunc(slices.Clone(c.graph.routes[name]), func(r *route) bool { return only != "" && r.name != only })
	if only != "" && len(routes) == 0 {
		return nil, nil, fmt.Errorf("source %q has no route %q", name, only)
	}
	return c.sources[i], routes, nil
}

func (c control) DryRun(ctx context.Context, from, only string, m *message.Message) (*report.Message, error) {
	s, routes, err := c.find(from, only)
	if err != nil {
		return nil, err
	}
	s.stamp(m)
	rep := newReport(m, routes)
	status := driver.Unrouted
	for i, r := range routes {
		choice := choice{explain: true}
		r.decide(decision.DryRun(ctx), m, &choice)
		describeChoice(rep.Routes[i], &choice)
		if status = max(status, driver.Filtered); choice.err != nil {
			status = driver.DeadLettered
		}
		for _, name := range choice.to {
			status = max(status, driver.Delivered)
			rep.Routes[i].Plans = append(rep.Routes[i].Plans, describePlan(r.graph.byName[name]))
		}
	}
	rep.Status = status.String()
	return rep, nil
}

func (c control) Route(ctx context.Context, from, only string, m *message.Message) (*report.Message, error) {
	s, routes, err := c.find(from, only)
	if err != nil {
		return nil, err
	}
	done := make(chan *report.Message, 1)
	s.stamp(m)
	if err := s.run(ctx, intake.Offer{Message: m, Patient: true}, routes, func(rep *report.Message) { done <- rep }); err != nil {
		return nil, err
	}
	return <-done, nil
}
