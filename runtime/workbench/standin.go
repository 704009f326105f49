package workbench

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An endpoint is the place of a driver in a configuration.
type endpoint struct {
	// owner is its destination, or deadLetter. Only a member of a group has another name.
	owner, name string
	driver      *driver.Destination
}

const deadLetter = "dead_letter"

func endpointsOf(c *relay.Config) []endpoint {
	var all []endpoint
	for i := range c.Destinations {
		d := &c.Destinations[i]
		all = append(all, endpoint{d.Settings.Name, d.Settings.Name, &d.Driver})
		for j := range d.Members {
			all = append(all, endpoint{d.Settings.Name, d.Members[j].Name, &d.Members[j].Driver})
		}
	}
	q := &c.DeadLetter
	all = append(all, endpoint{deadLetter, deadLetter, &q.Driver}, endpoint{"", "stdout", &q.Stdout}, endpoint{"", "stderr", &q.Stderr})
	return slices.DeleteFunc(all, func(e endpoint) bool { return *e.driver == nil })
}

// A standIn takes the place of a driver.
type standIn func(*message.Message) error

func (standIn) Open(*driver.Host) error { return nil }
func (standIn) Close() error            { return nil }

func (s standIn) Send(_ context.Context, m *message.Message) (*driver.Reply, error) { return nil, s(m) }

// noEndpoints is a change for commands that deliver nothing, so that no file is even created.
func noEndpoints(c *relay.Config) {
	for _, e := range endpointsOf(c) {
		*e.driver = standIn(func(*message.Message) error { return errors.New("this command delivers nothing") })
	}
}

// noWaits is a change that removes delays, batches, rate limits and the pauses between attempts.
func noWaits(c *relay.Config) {
	hurry := func(r *settings.Retry) { r.Backoff, r.MaxBackoff = time.Nanosecond, time.Nanosecond }
	hurry(&c.DeadLetter.Settings.Retry)
	for i := range c.Destinations {
		d := &c.Destinations[i]
		hurry(&d.Settings.Retry)
		d.Features = append(d.Features, relay.NoWaits)
	}
}

// usesModel reports whether a route has an ai router.
func usesModel(r relay.Route) bool {
	return slices.ContainsFunc(r.Routers, func(r router.Router) bool { return r.Type == "ai" })
}

// inspect fills in b.config, for a command that must know the spec before it opens the relay in earnest.
func (b *bench) inspect() error {
	r, err := b.open(relay.NeedsNothing, noEndpoints, noTables, memoryStores)
	if err != nil {
		return err
	}
	return r.Close()
}
