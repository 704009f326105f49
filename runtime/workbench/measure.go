package workbench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// measure carries out hikyakuc bench.
func (b *bench) measure(ctx context.Context, o *order.Bench) error {
	if err := b.inspect(); err != nil {
		return err
	}
	source, err := theOne("--source", o.Source, "source", b.sources())
	if err != nil {
		return err
	}
	samples, err := b.readSamples(o.Envelopes)
	if err != nil {
		return err
	}
	var counts sinkCounts
	options := relay.OfflineOptions{Needs: relay.NeedsNothing, Log: slog.DiscardHandler, Intercept: func(ctx context.Context) context.Context {
		return model.WithEnrichInterceptor(ctx, func(string) ([]byte, error) { return []byte("{}"), nil })
	}}
	r, err := b.openWith(options, memoryStores, noWaits, noQueries, noModels, labelSteps, counts.standIns)
	if err != nil {
		return err
	}
	profile, err := os.Create(o.Profile)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(profile); err != nil {
		return err
	}
	start := time.Now()
	sent, err := feed(ctx, r.Intake(source), samples, start.Add(o.Duration))
	err = errors.Join(err, r.Close())
	took := time.Since(start)
	pprof.StopCPUProfile()
	if err := errors.Join(err, profile.Close()); err != nil {
		return err
	}
	return b.show(r, order.BenchResult{Messages: sent, Deliveries: counts.deliveries.Load(), DeadLetters: counts.deadLetters.Load(), Took: took}, nil)
}

func (b *bench) readSamples(envelopes bool) (samples []*message.Message, _ error) {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return nil, err
	}
	n := 0
	for line := range bytes.Lines(value.TrimBOM(input)) {
		if n, line = n+1, bytes.TrimRight(line, "\r\n"); len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		m, _, err := b.sampleOn(line, n, &order.Trace{Envelopes: envelopes})
		if err != nil {
			return nil, fmt.Errorf("--messages: line %d: %w", n, err)
		}
		samples = append(samples, m)
	}
	return samples, nil
}

// feed admits samples in turn until a time, as a source of lines would.
func feed(ctx context.Context, in driver.Intake, samples []*message.Message, until time.Time) (sent int64, _ error) {
	const batchSize = 64
	var batch driver.Batch
	for size := 1; time.Now().Before(until); size = min(2*size, batchSize) {
		for range size {
			sample := samples[sent%int64(len(samples))]
			m := batch.Add(sample.Body())
			m.Subject, m.Header, m.Attributes = sample.Subject, sample.Header, sample.Attributes
			m.SetContentType(sample.ContentType())
			sent++
		}
		if err := in.Admit(ctx, &batch); err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// noModels is a change that passes over ai routers, and over dedupe, which would drop all but the first round of samples.
func noModels(c *relay.Config) {
	for i := range c.Sources {
		c.Sources[i].Dedupe = nil
	}
	for i, r := range c.Routes {
		if usesModel(r) {
			others := slices.DeleteFunc(slices.Clone(r.Routers), func(r router.Router) bool { return r.Type == "ai" })
			c.Routes[i].Routers = append(others, router.Static(r.MayPick[0]))
		}
	}
}

// labelSteps is a change that labels the samples of each transform, since only expressions have lines of their own.
func labelSteps(c *relay.Config) {
	label := func(owner string, lists ...[]transform.Step) {
		n := 0
		for _, steps := range lists {
			for i, step := range steps {
				labelled := pprof.WithLabels(context.Background(), pprof.Labels(order.StepLabel, fmt.Sprintf("%s.transforms[%d]", owner, n)))
				steps[i].Apply = func(ctx context.Context, m *message.Message) error {
					pprof.SetGoroutineLabels(labelled)
					defer pprof.SetGoroutineLabels(context.Background())
					return step.Apply(ctx, m)
				}
				n++
			}
		}
	}
	for i, r := range c.Routes {
		label(fmt.Sprintf("routes[%d]", i), r.Transforms, r.SecretTransforms)
	}
	for i, d := range c.Destinations {
		label(fmt.Sprintf("destinations[%d]", i), d.Transforms)
	}
}

type sinkCounts struct{ deliveries, deadLetters atomic.Int64 }

// standIns is a change that has each endpoint render its templates, and discard the result.
func (counts *sinkCounts) standIns(c *relay.Config) {
	for _, e := range endpointsOf(c) {
		s := &discarder{name: e.name, count: &counts.deliveries}
		if e.owner == deadLetter || e.owner == "" {
			s.count = &counts.deadLetters
		}
		s.addTemplates(reflect.ValueOf(keysOf(*e.driver)))
		*e.driver = s
		if e.owner == e.name && e.owner != deadLetter {
			*e.driver = streamDiscarder{s}
		}
	}
}

type discarder struct {
	standIn
	name      string
	templates []message.Render
	count     *atomic.Int64
}

func (d *discarder) addTemplates(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		d.addTemplates(v.Elem())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			d.addTemplates(item)
		}
	case reflect.Struct:
		if t, ok := v.Interface().(settings.Template); ok && t.Func != nil {
			d.templates = append(d.templates, t.Func)
		}
		for f, field := range v.Fields() {
			if f.IsExported() {
				d.addTemplates(field)
			}
		}
	default:
	}
}

func (d *discarder) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	for _, render := range d.templates {
		if _, err := m.Render(render); err != nil {
			return nil, driver.TemplateError("template", err)
		}
	}
	d.count.Add(1)
	return nil, nil
}

// A streamDiscarder is written to at once, so that the profile is of the routes and not of a queue.
type streamDiscarder struct{ *discarder }

func (d streamDiscarder) Sink() string   { return d.name }
func (d streamDiscarder) BodyOnly() bool { return d.templates == nil }

func (d streamDiscarder) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	for i, m := range msgs {
		_, errs[i] = d.Send(ctx, m)
	}
}
