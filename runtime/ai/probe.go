package ai

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

const probeAge = 30 * time.Second

// A probe knows whether any of a router's models answered lately.
type probe struct {
	host   *host.Host
	config Config

	mu      sync.Mutex
	running bool
	at      time.Time
	err     error
}

func newProbe(h *host.Host, c Config) *probe {
	p := &probe{host: h, config: c, err: fmt.Errorf("route %q: its models have not been tried yet", h.Name)}
	_ = p.check()
	return p
}

// check returns the last result, and starts another probe if that is old.
func (p *probe) check() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running && time.Since(p.at) > probeAge {
		p.running = true
		go func() {
			err := p.run()
			p.mu.Lock()
			defer p.mu.Unlock()
			p.running, p.at, p.err = false, time.Now(), err
		}()
	}
	return p.err
}

func (p *probe) run() error {
	s := p.config.Settings
	q := &model.Question{Turns: []model.Turn{{Role: "user", Content: "ping"}}, Candidates: s.Candidates, Multi: s.Multi}
	var errs []error
	for _, m := range p.config.Models {
		ctx, cancel := context.WithTimeout(p.host.Work, s.Timeout)
		_, err := askSafely(ctx, m, q)
		cancel()
		if err == nil {
			return nil
		}
		errs = append(errs, fmt.Errorf("route %q: model %s: %w", p.host.Name, m.Name(), err))
	}
	return errors.Join(errs...)
}
