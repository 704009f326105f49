package settings

// Spec is the top level of hikyaku.yaml.
type Spec struct {
	// The version of the spec format.
	Version int `key:"version,required,fixed" min:"1" max:"1"`
	// The relay's name, used in logs, dead letters and shared keys.
	Name string `key:"name,required,fixed" is:"name"`
	// Other files of the spec, from this file's folder. This file wins, key by key.
	Include []string `key:"include,fixed,wired"`
	// Named groups of keys, which sources, destinations and routes take with use.
	Presets JSON `key:"presets,wired"`
	// Where each secret comes from: env:NAME, file:///path or vault://MOUNT/PATH#KEY, or several
	// joined by commas and tried in order. Use one as {{secrets.NAME}}.
	Secrets Map[string] `key:"secrets,fixed"`
	// The delivery policy that destinations inherit, key by key.
	Defaults Policy `key:"defaults"`
	// Where messages come from.
	Sources []Source `key:"sources,required"`
	// Where messages can go.
	Destinations []Destination `key:"destinations,required"`
	// Where history, caches, budgets and dedupe keys are kept. The first is the
	// default. With none, that is the relay's memory.
	Stores []Store `key:"stores"`
	// The files and queries in which the transform lookup finds rows.
	Tables []Table `key:"tables"`
	// The models of ai routers.
	Models Models `key:"models"`
	// Where those models are served.
	Genkit Genkit `key:"genkit"`
	// Where a message is kept when it cannot be delivered. Default: the journal, or else stderr.
	DeadLetter *DeadLetter `key:"dead_letter"`
	// A record of what happened to each message, which can be searched and resent from.
	Journal *Journal `key:"journal"`
	// Which messages go where.
	Routes []Route `key:"routes,required"`
	// Where URLs that depend on the message may lead.
	Egress Egress `key:"egress"`
	// The admin API, concurrency and shutdown.
	Server Server `key:"server"`
	// Logs and metrics.
	Observability Observability `key:"observability"`
	// The bounds on messages that are not finished yet.
	Buffer Buffer `key:"buffer"`
	// Programs and packages that add types.
	Plugins []Plugin `key:"plugins"`
	// Alerts about dead letters and circuit breakers.
	Notify []Notify `key:"notify"`
	// What the relay is built from.
	Build Build `key:"build"`
}

// Build says what a relay is built from.
type Build struct {
	// Libraries to raise above the compiler's own versions, each as MODULE@VERSION.
	Require []string `key:"require,fixed"`
}

// Preset holds the key that the compiler replaces with those of presets.
type Preset struct {
	// The presets whose keys it takes. Its own keys win, and then those of later presets.
	Use []string `key:"use,fixed,wired"`
}
