package relay

import (
	"slices"
	"strconv"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A route that splits is a chain of routes, called stages. Each but the last ends in a split, and
// hands every part to the next. So a part has a queue to wait in, and a place to be replayed from.
// The steps of a destination up to its last split are stages too, of each route that may pick it.
type stage struct {
	// id is the route's name for its first stage. Records and dead letters keep it.
	id       string
	splitter splitter // nil for a last stage
	hasParts bool     // the messages that it gets are parts
	// heads are the first stages of the destinations that split.
	heads map[*destination]*route
	// rivals, of a stage that has parts, are the others whose parts may have the same keys.
	rivals []*route
	stages []*route // of a first stage: itself and all that follow
}

func (s *stage) headOf(to *destination) *route {
	if s.heads == nil {
		return nil
	}
	return s.heads[to]
}

func isSplit(s transform.Step) bool { return s.Split != nil }

// afterSplits returns the steps that follow the last split, or all.
func afterSplits(steps []transform.Step) []transform.Step {
	for i, step := range slices.Backward(steps) {
		if isSplit(step) {
			return steps[i+1:]
		}
	}
	return steps
}

// newStages returns the first stage of a route.
func (r *relay) newStages(h *host.Host, c Route, destinations []Destination) (*route, error) {
	all, err := r.chain(h, c, h.Name, false)
	if err != nil {
		return nil, err
	}
	own := all
	for _, d := range destinations {
		to, steps := r.byName[d.Settings.Name], d.Transforms[:len(d.Transforms)-len(afterSplits(d.Transforms))]
		if len(steps) == 0 || !slices.Contains(own[0].mayPick, to) {
			continue
		}
		config := Route{Settings: c.Settings, Transforms: steps, Routers: []router.Router{router.Static(to.Name)}}
		more, err := r.chain(h, config, h.Name+"~"+to.Name+"~0", own[len(own)-1].hasParts)
		if err != nil {
			return nil, err
		}
		for _, s := range own { // an earlier one may divert a message there
			if s.heads == nil {
				s.heads = map[*destination]*route{}
			}
			s.heads[to] = more[0]
		}
		for _, s := range more {
			s.private = slices.Concat(s.private, own[0].private)
		}
		all = append(all, more...)
	}
	all[0].stages = all
	return all[0], nil
}

// chain returns the stages of one list of steps.
func (r *relay) chain(h *host.Host, c Route, id string, hasParts bool) (stages []*route, _ error) {
	private := redactionsOf(c.Transforms, c.SecretTransforms)
	if c.MayPick == nil && len(c.Routers) > 0 {
		c.MayPick = c.Routers[0].To
	}
	var before *route
	var split transform.Split
	for {
		own, end := c, slices.IndexFunc(c.Transforms, isSplit)
		if end >= 0 {
			own.Transforms, own.SecretTransforms, own.Routers = c.Transforms[:end], nil, nil
		}
		s, err := newRoute(h, own, r.byName)
		if err != nil {
			return nil, err
		}
		s.id, s.hasParts, s.private = id, hasParts || before != nil, private
		if before != nil {
			s.id += "~" + strconv.Itoa(len(stages))
			before.splitter = r.config.Splits(r, before, s, split)
		}
		stages = append(stages, s)
		if end < 0 {
			return stages, nil
		}
		s.waits = s.waits || s.hasParts // in its queue, a part cannot overtake one that has many parts itself
		before = s
		split = c.Transforms[end].Split
		c.Transforms = c.Transforms[end+1:]
		c.Filter = nil
	}
}

// findRivals is given the routes of one source.
func findRivals(routes []*route) {
	var last []*route
	for _, r := range routes {
		for _, s := range r.stages {
			if s.hasParts && s.splitter == nil {
				last = append(last, s)
			}
		}
	}
	for _, s := range last {
		for _, other := range last {
			if other != s && !slices.Contains(s.rivals, other) {
				s.rivals = append(s.rivals, other)
			}
		}
	}
}
