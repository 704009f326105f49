package settings

import (
	"cmp"
	"time"
)

// Server is about the relay as a process.
type Server struct {
	// The HTTP API for probes, metrics and operators.
	Admin Admin `key:"admin,wired"`
	// How long after a signal the relay has to finish its work and exit.
	ShutdownGrace time.Duration `key:"shutdown_grace" default:"20s"`
	// How long after a signal listeners go on accepting, while /readyz already fails.
	// It counts toward shutdown_grace. Default: 0.
	DrainDelay time.Duration `key:"drain_delay"`
	// How many sends each destination may have in flight, unless it sets concurrency.
	Workers int `key:"workers" default:"256"`
	// Which faults make /readyz fail.
	Readiness Readiness `key:"readiness"`
}

// Admin is the HTTP API for probes, metrics and operators.
type Admin struct {
	// The address to serve on.
	Listen string `key:"listen" is:"address" default:":9090"`
	// The bearer token of all routes but the probes and metrics. Without one, only
	// callers on this machine may use them.
	Token string `key:"token" is:"credential"`
	// Serve Go's profiles at /debug/pprof/, to callers that may use the other routes.
	Pprof bool `key:"pprof,fixed,wired"`
	// Leave the API out of the relay.
	Disabled bool `key:"disabled,fixed,wired"`
}

// Readiness says what /readyz looks at.
type Readiness struct {
	// Make /readyz fail while a required destination and all its fallbacks are down.
	Destinations *bool `key:"destinations" default:"true"`
	// Make /readyz fail while every model of an ai router fails. To find out, the relay sends the models a request,
	// at most every 30s.
	Models bool `key:"models"`
}

// Buffer bounds the messages that have been taken in and are not finished.
type Buffer struct {
	// Where unfinished messages are kept. On disk they survive a crash.
	Type string `key:"type,fixed" enum:"memory disk" default:"memory"`
	// The most messages that the buffer holds.
	Size int `key:"size" default:"10000"`
	// The most bytes that the buffer holds. Default: 64MiB in memory, 1GiB on disk.
	MaxBytes Size `key:"max_bytes"`
	// disk: the folder, which only one relay can have open.
	Path string `key:"path" is:"file"`
	// disk: a message counts as queued only once it would survive a power cut.
	Sync *bool `key:"sync" default:"true"`
}

func (b *Buffer) setDependentDefaults() {
	if b.Type == "disk" {
		b.MaxBytes = cmp.Or(b.MaxBytes, 1<<30)
	} else {
		b.MaxBytes = cmp.Or(b.MaxBytes, 64<<20)
	}
}
