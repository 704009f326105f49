package settings

// Spec is the top level of hikyaku.yaml.
type Spec struct {
	// The version of the spec format.
	Version int `key:"version,required,fixed" min:"1" max:"1"`
	// The relay's name, used in logs, dead letters and shared keys.
	Name string `key:"name,required,fixed" is:"name"`
	// Other YAML files to merge into the spec, by paths from this file's folder. Where both set a key, this file
	// wins.
	Include []string `key:"include,fixed,wired"`
	// Named groups of keys. A source, destination or route takes on a group by listing its name in use.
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
	// Logs, metrics and traces.
	Observability Observability `key:"observability"`
	// Where messages wait until they are finished, in memory or on disk, and how many may wait.
	Buffer Buffer `key:"buffer"`
	// Programs and Go packages that add types of source, destination or store.
	Plugins []Plugin `key:"plugins"`
	// Alerts about dead letters, outages and circuit breakers.
	Notify []Notify `key:"notify"`
	// Newer versions of the libraries that the relay is built with.
	Build Build `key:"build"`
}

// Build says what a relay is built from.
type Build struct {
	// Libraries to raise above the compiler's own versions, each as MODULE@VERSION.
	Require []string `key:"require,fixed"`
}

// Preset holds the key that the compiler replaces with those of presets.
type Preset struct {
	// The presets whose keys it takes on. Its own keys win over those of a preset, and a later preset wins over an
	// earlier one.
	Use []string `key:"use,fixed,wired"`
}
