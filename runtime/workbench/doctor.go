package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A finding is the result of one check.
type finding struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

// A checker runs checks side by side.
type checker struct {
	*order.Doctor
	mu       sync.Mutex
	findings []finding
	running  sync.WaitGroup
}

// check starts probe, and gives up on it at the timeout even if it pays its context no heed.
func (e *checker) check(ctx context.Context, kind, name string, probe func(context.Context) (string, error)) {
	e.running.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, e.Timeout)
		defer cancel()
		done := make(chan finding, 1)
		go func() {
			detail, err := probe(ctx)
			if err != nil {
				detail = driver.Explain(err)
			}
			done <- finding{kind, name, err == nil, detail}
		}()
		f := finding{kind, name, false, fmt.Sprint("no answer in ", e.Timeout)}
		select {
		case f = <-done:
		case <-ctx.Done():
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.findings = append(e.findings, f)
	})
}

// checkSource returns once the source is open, as the next may share its port. Only the end of the process closes it.
func (e *checker) checkSource(ctx context.Context, h *driver.Host, drv driver.Source) {
	opened := make(chan struct{})
	e.check(ctx, "source", h.Name, func(ctx context.Context) (string, error) {
		err := drv.Open(h)
		close(opened)
		if err != nil {
			return "", err
		}
		return reach(ctx, drv)
	})
	select {
	case <-opened:
	case <-time.After(e.Timeout):
	}
}

func (e *checker) checkDestination(ctx context.Context, h *driver.Host, drv driver.Destination) {
	e.check(ctx, "destination", h.Name, func(ctx context.Context) (string, error) {
		if err := drv.Open(h); err != nil {
			return "", err
		}
		defer drv.Close()
		return reach(ctx, drv)
	})
}

// doctor opens each part by itself, on a relay of stand-ins, so that one fault hides no other.
func (b *bench) doctor(ctx context.Context, o *order.Doctor) error {
	e := &checker{Doctor: o}
	var parts relay.Config
	r, err := b.openWith(relay.OfflineOptions{Intercept: e.interceptModels}, func(c *relay.Config) {
		parts = *c
		c.Destinations, c.Stores, c.Routes = slices.Clone(c.Destinations), slices.Clone(c.Stores), nil
		for i := range c.Destinations {
			c.Destinations[i].Members = slices.Clone(c.Destinations[i].Members)
		}
	}, noEndpoints, noTables, memoryStores)
	if err != nil {
		return cli.WithStatus(cli.ExitNo, err)
	}
	for _, s := range parts.Sources {
		e.checkSource(ctx, r.Part("source", s.Settings.Name), s.Driver)
	}
	for _, end := range endpointsOf(&parts) {
		if end.owner == "" {
			continue
		}
		h := r.Part("destination", end.name)
		h.DeadLetters = end.owner == deadLetter
		e.checkDestination(ctx, h, *end.driver)
	}
	for _, s := range parts.Stores {
		e.check(ctx, "store", s.Name, func(ctx context.Context) (string, error) { return read(ctx, r.Part("store", s.Name), s) })
	}
	for _, t := range tablesOf(&parts) {
		e.check(ctx, "table", t.Settings.Name, func(ctx context.Context) (string, error) { return checkTable(ctx, t) })
	}
	if parts.Journal != nil {
		e.check(ctx, "server", "journal", func(ctx context.Context) (string, error) { return reach(ctx, parts.Journal) })
	}
	if admin := parts.Admin; admin != nil {
		e.check(ctx, "server", "admin", func(context.Context) (string, error) {
			if err := admin.Open(r.Part("server", "admin")); err != nil {
				return "", err
			}
			return "its address is free", admin.Close()
		})
	}
	if err := findModels(r, parts.Routes); err != nil {
		return cli.WithStatus(cli.ExitNo, err)
	}
	e.running.Wait()
	return b.showFindings(r, e.findings)
}

// reach probes an open source or destination, if it knows how.
func reach(ctx context.Context, drv any) (string, error) {
	if checker, ok := drv.(driver.Checker); ok {
		return "passes its check", checker.Check(ctx, "")
	}
	return "opens; nothing remote was tried", nil
}

func read(ctx context.Context, h *driver.Host, s relay.Store) (string, error) {
	store, err := s.Open(h.RelayName, h.Log)
	if err != nil {
		return "", err
	}
	defer store.Close()
	_, _, err = store.Get(ctx, "doctor")
	return "can be read", cmp.Or(err, store.Health())
}

// errNextModel makes a router's readiness probe go on, and so show every model that it has.
var errNextModel = errors.New("left to the doctor")

// findModels has each ai router probe its models, and returns once all have been intercepted.
func findModels(r relay.OfflineRelay, routes []relay.Route) error {
	r.Part("server", "doctor").ProbeModels = true
	for _, route := range routes {
		h := r.Part("route", route.Settings.Name)
		for _, rt := range route.Routers {
			if rt.Open == nil {
				continue
			}
			if err := rt.Open(h); err != nil {
				return fmt.Errorf("route %q: %w", h.Name, h.Masker.MaskError(err))
			}
		}
		for _, last := range h.ModelChecks {
			for !errors.Is(last(), errNextModel) {
				time.Sleep(time.Millisecond)
			}
		}
	}
	return nil
}

func (e *checker) interceptModels(work context.Context) context.Context {
	var seen sync.Map
	return model.WithInterceptor(work, func(_ context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
		if _, again := seen.LoadOrStore(m.Name(), true); !again {
			e.check(work, "model", m.Name(), func(ctx context.Context) (string, error) { return e.ask(ctx, m, q) })
		}
		return nil, errNextModel
	})
}

// A lister is a model whose server may list what it serves.
type lister interface {
	Listed(context.Context, settings.SystemOneServer) error
}

func (e *checker) ask(ctx context.Context, m model.Model, q *model.Question) (string, error) {
	provider, _, _ := strings.Cut(m.Name(), "/")
	if l, ok := m.(lister); ok && e.Servers[provider].ModelsPath != "" {
		if err := l.Listed(ctx, e.Servers[provider]); err != nil {
			return "", err
		}
	}
	_, err := m.Ask(ctx, q)
	return "answers", err
}

func (b *bench) showFindings(r relay.OfflineRelay, all []finding) error {
	kinds := []string{"source", "destination", "store", "table", "model", "server"}
	slices.SortFunc(all, func(x, y finding) int {
		return cmp.Or(slices.Index(kinds, x.Kind)-slices.Index(kinds, y.Kind), strings.Compare(x.Name, y.Name))
	})
	err := b.show(r, map[string][]finding{"checks": all}, func(w io.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, f := range all {
			fmt.Fprintf(table, "%s\t%s %s\t%s\n", b.verdict(f.OK), f.Kind, f.Name, cli.Line(r.Mask(f.Detail)))
		}
		table.Flush()
	})
	if err == nil && slices.ContainsFunc(all, func(f finding) bool { return !f.OK }) {
		return &cli.Error{Status: cli.ExitNo}
	}
	return err
}

func (b *bench) verdict(ok bool) string {
	if ok {
		return b.colors.Good("ok  ")
	}
	return b.colors.Bad("FAIL")
}
