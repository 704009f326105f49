package check

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) learned(r *settings.Router) {
	const what = "a learned router"
	c.Needs(r, &r.Weights, what, "weights")
	if c.Known(&r.Weights) && r.Weights == "" {
		c.Errorf(&r.Weights, "weights must name a file")
	}
	c.Ignored("on "+what, &r.Match)
	c.Refuse("is not used by "+what+"; give it a fallback router of type static", &r.Default)
	c.Refuse("is not a key of "+what+", which shares the history of the ai or sticky routers in its route", &r.History)
	if r.Shadow {
		c.Ignored("on a shadow, which is always compared with the next router", &r.Audit)
	}
	if w, ok := c.Weights[r]; ok && (!c.Has(&r.Precision) || c.Known(&r.Precision)) {
		precision := r.Learned.WithDefaults().Precision
		if _, supported := w.Model.Threshold(precision); !supported {
			c.Warnf(&r.Weights, "it decides nothing, since its %d examples do not support a precision of %v", w.Model.Examples, precision).
				Helpf("train it on more, or lower precision")
		}
	}
}

// learners checks the place of a learned router in its chain.
func (c *checker) learners(routers []*settings.Router) {
	isLearned := func(r *settings.Router) bool { return r.Type == "learned" }
	first := slices.IndexFunc(routers, isLearned)
	if first < 0 {
		return
	}
	rest := routers[first+1:]
	if i := slices.IndexFunc(rest, isLearned); i >= 0 {
		c.Errorf(&rest[i].Type, "a route can have only one learned router").Helpf("give each a route of its own")
	}
	if r := routers[first]; len(rest) == 0 {
		if r.Shadow || r.Audit > 0 {
			c.Refuse("needs a fallback router, to decide in its place", &r.Shadow, &r.Audit)
			return
		}
		c.Warnf(&r.Type, "this is the last router, so a message that it is not sure of is dead-lettered").Helpf("add a fallback router")
	}
}
