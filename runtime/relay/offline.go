package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// OpenOffline opens p without its sources or its admin API. It is for the
// workbench, which alone can name its types.
func OpenOffline(p Program, o OfflineOptions) (OfflineRelay, error) {
	masker := new(secret.Masker)
	c, env := describe(p, options{envFile: o.EnvFile, vars: o.Vars}, masker)
	env.problems = slices.DeleteFunc(env.problems, func(err error) bool {
		_, ofModel := errors.AsType[modelNeed](err)
		return o.Needs == NeedsNothing || o.Needs == NeedsModels && !ofModel
	})
	if len(env.problems) > 0 {
		return nil, fmt.Errorf("%w:\n%w", ErrEnvironment, masker.MaskError(errors.Join(env.problems...)))
	}
	c.Metrics = nil
	c.Admin = nil
	c.Tracing = nil
	c.Disk = nil
	c.Notifier = nil
	c.Server.Readiness.Models = false
	c.Journal = nil
	c.Logs.Level, c.Logs.Format = o.LogLevel, "text"
	log := host.NewLogger(c.Logs, masker)
	if o.Log != nil {
		log = slog.New(o.Log)
	}
	r := newRelay(p.Name, c, log, masker)
	r.script = nil
	if o.Intercept != nil {
		r.Work = o.Intercept(r.Work)
	}
	if err := r.openRoutes(); err != nil {
		return nil, masker.MaskError(errors.Join(err, r.release()))
	}
	r.endInput() // so that a batch does not wait for more
	r.started.Store(true)
	return offlineRelay{operator{r}}, nil
}

type offlineRelay struct{ operator }

// markHeaders takes the headers of a message for a listener as its caller's, as the running relay would.
func markHeaders(s *source, m *message.Message) {
	if _, listens := s.driver.(driver.Listener); listens {
		m.Header = forward.NewCredentialFilter(s.host, &s.settings).Header(slices.Clone(m.Header))
	}
}

func (o offlineRelay) Route(ctx context.Context, from, only string, m *message.Message) (*report.Message, error) {
	if s, _, err := o.find(from, only); err == nil {
		markHeaders(s, m)
	}
	return o.operator.Route(ctx, from, only, m)
}

func (o offlineRelay) Receive(ctx context.Context, from string, m *message.Message) (*report.Message, error) {
	s, _, err := o.find(from, "")
	if err != nil {
		return nil, err
	}
	markHeaders(s, m)
	return o.admit(ctx, s, m, entryPoint{dedupe: true})
}

func (o offlineRelay) Intake(name string) driver.Intake {
	if s := o.source(name); s != nil {
		return s
	}
	return nil
}

func (o offlineRelay) Mask(text string) string { return o.Masker.Mask(text) }

func (o offlineRelay) Close() error {
	defer o.cancelAll()
	return o.close()
}
