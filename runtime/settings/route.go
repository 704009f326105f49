package settings

// Route takes the messages of some sources to destinations.
type Route struct {
	// The name that logs, metrics and dead letters know it by.
	Name string `key:"name,required,fixed" is:"name"`
	Preset
	// The sources that it takes messages from.
	From []string `key:"from,required,fixed" is:"source"`
	// Send every message to these destinations. Set this or router.
	To []string `key:"to,fixed,wired" is:"destination"`
	// Skip the messages for which this is false.
	Filter CEL `key:"filter,wired"`
	// What happens to a message when a filter fails on it, as when a field is missing. It applies to the route's
	// filters and to those of its destinations.
	OnFilterError string `key:"on_filter_error" enum:"keep drop dead_letter" default:"dead_letter"`
	// Steps applied after the filter and before the router.
	Transforms []Transform `key:"transforms,wired"`
	// Picks destinations for each message. Set this or to.
	Router *Router `key:"router,wired"`
}

// Router picks destinations for a message.
type Router struct {
	// The kind of router. A key below that starts with the name of a kind applies only to that kind.
	Type string `key:"type,required,fixed" enum:"static rules ai sticky learned"`
	// The router decides only the messages for which this is true, and passes the rest to the next router. A missing
	// field counts as false. Any other failure dead-letters the message.
	When CEL `key:"when"`
	// static: the destinations that get every message.
	To []string `key:"to,fixed" is:"destination"`
	// rules: the conditions and their destinations, which are tried in order.
	Rules []Rule `key:"rules"`
	// rules: stop at the first match, or take all of them.
	Match string `key:"match,fixed" enum:"first all" default:"first"`
	// rules: the destinations when nothing matches. Without it, the next router decides.
	Default []string `key:"default,fixed" is:"destination"`
	AI
	Learned
	// ai and sticky: remember where each key's messages went.
	History *History `key:"history"`
	// Routers to try, in order, when this one picks nothing.
	Fallback []Router `key:"fallback"`
}

// Rule is one case of a rules router.
type Rule struct {
	// The condition. It is false if a field is missing, and any other failure
	// dead-letters the message.
	When CEL `key:"when,required"`
	// The destinations of a message that meets the condition.
	To []string `key:"to,required,fixed" is:"destination"`
}

// Chain returns r and its fallbacks, in the order that they are tried.
func (r *Router) Chain() []*Router {
	if r == nil {
		return nil
	}
	chain := []*Router{r}
	for i := range r.Fallback {
		chain = append(chain, r.Fallback[i].Chain()...)
	}
	return chain
}
