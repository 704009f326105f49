package relay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

// An endpoint is a driver of a destination, or with no owner, of the dead-letter queue.
type endpoint struct {
	owner, name string
	driver      driver.Destination
}

// endpointsOf lists them in the same order for every description of a program.
func endpointsOf(c Config) (all []endpoint) {
	for _, d := range c.Destinations {
		all = append(all, endpoint{d.Settings.Name, d.Settings.Name, d.Driver})
		for _, m := range d.Members {
			all = append(all, endpoint{d.Settings.Name, m.Name, m.Driver})
		}
	}
	q := c.DeadLetter
	all = append(all, endpoint{"", "dead_letter", q.Driver}, endpoint{"", "stdout", q.Stdout}, endpoint{"", "stderr", q.Stderr})
	return slices.DeleteFunc(all, func(e endpoint) bool { return e.driver == nil })
}

// A client is an endpoint that is open.
type client struct {
	*send.Client
	host *host.Host
}

// openClients returns them by owner.
func (r *relay) openClients() (map[string][]*send.Client, error) {
	byOwner, repliers := map[string][]*send.Client{}, repliersOf(r.config)
	for _, e := range endpointsOf(r.config) {
		c := client{host: r.Part("destination", e.name)}
		c.host.DeadLetters, c.host.WantReply = e.owner == "", repliers[e.owner]
		if err := c.open(e.driver); err != nil {
			return nil, err
		}
		c.Client = send.NewClient(e.name, e.driver)
		r.clients = append(r.clients, c)
		byOwner[e.owner] = append(byOwner[e.owner], c.Client)
	}
	return byOwner, nil
}

// repliersOf returns the destinations whose replies may go to a caller.
func repliersOf(c Config) map[string]bool {
	repliers := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		repliers[name] = true
		d := c.Destinations[slices.IndexFunc(c.Destinations, func(d Destination) bool { return d.Settings.Name == name })]
		for _, next := range d.Settings.Fallback {
			if !repliers[next] {
				add(next)
			}
		}
	}
	for _, s := range c.Sources {
		if s.Settings.Respond != nil {
			add(s.Settings.Respond.From)
		}
		if _, asks := s.Driver.(driver.ReplySource); asks {
			for _, d := range c.Destinations {
				repliers[d.Settings.Name] = repliers[d.Settings.Name] || d.Settings.IsRequired()
				for _, next := range d.Settings.Fallback {
					add(next)
				}
			}
		}
	}
	return repliers
}

func (c client) open(drv driver.Destination) error {
	switch err := drv.Open(c.host); {
	case err == nil:
		return nil
	case c.host.DeadLetters:
		return fmt.Errorf("dead_letter: %w", err)
	default:
		return fmt.Errorf("destination %q: %w", c.host.Name, err)
	}
}

// closed closes a driver that is not in use.
func (c client) closed(closeDriver func() error) {
	if err := closeDriver(); err != nil {
		c.host.Log.Warn("closing failed", "error", err, "help", "if the error names a file, check its volume and its last lines")
	}
}

func (r *relay) closeClients() error {
	var errs []error
	for _, c := range slices.Backward(r.clients) {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
