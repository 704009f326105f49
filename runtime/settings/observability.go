package settings

// Observability is what a relay tells about itself.
type Observability struct {
	// The log on stderr.
	Logs Logs `key:"logs"`
	// Metrics on the admin API.
	Metrics Metrics `key:"metrics"`
}

// Logs is the log on stderr.
type Logs struct {
	// The least severe level written. Default: info.
	Level string `key:"level" enum:"debug info warn error"`
	// Default: text on a terminal, else json.
	Format string `key:"format" enum:"json text"`
}

// Metrics is the metrics on the admin API.
type Metrics struct {
	// Serve /metrics. If false, no metrics code is linked. Default: true.
	Prometheus *bool `key:"prometheus,fixed"`
}
