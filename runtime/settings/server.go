package settings

import (
	"cmp"
	"time"
)

// Server is about the relay as a process.
type Server struct {
	// The HTTP API for probes, metrics and operators.
	Admin Admin `key:"admin,wired"`
	// How long after a signal the relay has to finish its work and exit. Default: 20s.
	ShutdownGrace time.Duration `key:"shutdown_grace"`
	// How long after a signal listeners go on accepting, while /readyz already fails.
	// It counts toward shutdown_grace. Default: 0.
	DrainDelay time.Duration `key:"drain_delay"`
	// How many sends each destination may have in flight, unless it sets concurrency. Default: 256.
	Workers int `key:"workers"`
	// What /readyz looks at.
	Readiness Readiness `key:"readiness"`
}

// WithDefaults returns s with every key set.
func (s Server) WithDefaults() Server {
	s.ShutdownGrace = cmp.Or(s.ShutdownGrace, 20*time.Second)
	s.Workers = cmp.Or(s.Workers, 256)
	s.Readiness.Destinations = cmp.Or(s.Readiness.Destinations, new(true))
	return s
}

// Admin is the HTTP API for probes, metrics and operators.
type Admin struct {
	// The address to serve on. Default: :9090.
	Listen string `key:"listen" is:"address"`
	// The bearer token of all routes but the probes and metrics. Without one, only
	// callers on this machine may use them.
	Token string `key:"token" is:"credential"`
	// Leave the API out of the relay.
	Disabled bool `key:"disabled,fixed,wired"`
}

// Address returns where the API listens.
func (a Admin) Address() string { return cmp.Or(a.Listen, ":9090") }

// Readiness says what /readyz looks at.
type Readiness struct {
	// Not ready while a required destination and all its fallbacks are down. Default: true.
	Destinations *bool `key:"destinations"`
	// Not ready while every model of an ai router fails. Each probe is a request, at most every 30s.
	Models bool `key:"models"`
}

// Buffer bounds the messages that have been taken in and are not finished.
type Buffer struct {
	// Where they are kept. On disk they survive a crash. Default: memory.
	Type string `key:"type,fixed" enum:"memory disk"`
	// How many there may be. Default: 10000.
	Size int `key:"size"`
	// How large they may be together. Default: 64MiB in memory, 1GiB on disk.
	MaxBytes Size `key:"max_bytes"`
	// disk: the file, which only one relay can have open.
	Path string `key:"path" is:"file"`
	// disk: a message counts as queued only once it would survive a power cut. Default: true.
	Sync *bool `key:"sync"`
}

// WithDefaults returns b with every key set.
func (b Buffer) WithDefaults() Buffer {
	if b.Type == "disk" {
		b.MaxBytes = cmp.Or(b.MaxBytes, 1<<30)
	}
	b.Size, b.MaxBytes, b.Sync = cmp.Or(b.Size, 10000), cmp.Or(b.MaxBytes, 64<<20), cmp.Or(b.Sync, new(true))
	return b
}
