package catalog

import (
	"time"
	_ "time/tzdata" // so that a zone is known wherever the compiler runs

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The drivers that use no network of their own.
var (
	lineSources = Table{
		{
			Type: "stdin", Settings: keys[settings.LineInput](),
			Package: "lines", Constructor: "FromStdin", Refine: widenLines,
			Check: checks((*Checker).lineInput),
		},
		{
			Type: "file", Settings: keys[settings.FileInput](),
			Package: "lines", Constructor: "FromFile", Refine: widenLines,
			Acks:  typed(keepsPositions),
			Check: checks((*Checker).fileInput),
		},
	}
	scheduleSources = Table{
		{
			Type: "schedule", Settings: keys[settings.Schedule](),
			Package: "schedule", Constructor: "New",
			Check: checks((*Checker).schedule),
		},
	}
	localDestinations = Table{
		{
			Type: "stdout", Settings: keys[settings.LineOutput](),
			Package: "lines", Constructor: "ToStdout",
			Stream: true, OncePerBatch: everyKey,
		},
		{
			Type: "stderr", Settings: keys[settings.LineOutput](),
			Package: "lines", Constructor: "ToStderr",
			Stream: true, OncePerBatch: everyKey,
		},
		{
			Type: "file", Settings: keys[settings.FileOutput](),
			Package: "lines", Constructor: "ToFile", Refine: widenLines,
			Check:  checks((*Checker).fileOutput),
			Stream: true, OncePerBatch: everyKey,
		},
		{Type: "group", Settings: keys[settings.Group]()},
		{
			Type: "fault", Settings: keys[settings.FaultOutput](),
			Package: "fault", Constructor: "New",
		},
	}
	memoryStores = Table{
		{
			Type: "memory", Settings: keys[settings.MemoryStore](),
			Package: "memory", Constructor: "Opener",
		},
	}
)

func (c *Checker) schedule(s *settings.Schedule) {
	c.Refuse("cannot be used with type schedule, whose messages are all new", &c.sourceOf(s).Dedupe)
	c.oneOfTwo(s, &s.Cron, &s.Interval, `"cron" or "interval"`)
	if c.Has(&s.Interval) {
		c.Refuse("is for cron, and cannot be set beside interval", &s.Timezone)
	}
	if c.Known(&s.Interval) && s.Interval < time.Second {
		c.Errorf(&s.Interval, "interval must be at least 1s")
	}
	if _, err := scalar.Cron(s.Cron); err != nil && c.Known(&s.Cron) {
		c.Errorf(&s.Cron, "cron %v", err)
	}
	if _, err := time.LoadLocation(s.Timezone); (err != nil || s.Timezone == "Local") && c.Known(&s.Timezone) {
		c.Errorf(&s.Timezone, "unknown time zone %q", s.Timezone).Helpf("use a name such as Europe/Madrid")
	}
}
