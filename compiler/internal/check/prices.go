package check

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// aiBudget checks that all of a router's budget can be counted.
func (c *checker) aiBudget(r *settings.Router) {
	b := &r.Budget
	if !c.Has(&b.MaxCallsPerMinute) && !c.Has(&b.MaxCostPerDay) {
		c.Ignored("without max_calls_per_minute or max_cost_per_day", &b.Store)
	}
	if !c.Has(&b.MaxCostPerDay) {
		return
	}
	for _, name := range catalog.ModelChain(&r.AI, &c.Models) {
		if o := c.Of(name); o != nil && len(o.Uses) > 0 {
			c.Errorf(&b.MaxCostPerDay, "max_cost_per_day needs the price of each model, and the name of one comes from %v", o.Uses[0].Ref).
				Helpf("write the model's name in the spec")
		} else if _, priced := settings.PriceOf(c.Models.Prices, *name); !priced {
			c.Errorf(&b.MaxCostPerDay, "max_cost_per_day needs the price of %s", *name).
				Helpf("under models.prices, write %s: {input: PRICE, output: PRICE}, each for a million tokens", *name)
		}
	}
}
