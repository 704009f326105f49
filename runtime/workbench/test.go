package workbench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

type testResults struct {
	Tests   int          `json:"tests"`
	Failed  int          `json:"failed"`
	Results []testResult `json:"results"`
}

type testResult struct {
	File     string        `json:"file"`
	Name     string        `json:"name"`
	Passed   bool          `json:"passed"`
	Failures []string      `json:"failures,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	// Report is a [report.Message], with its secrets masked.
	Report json.RawMessage `json:"report,omitempty"`
}

func (b *bench) test(ctx context.Context, o *order.Test) error {
	tests, err := b.selectTests(o)
	if err != nil {
		return err
	}
	all := testResults{Tests: len(tests), Results: []testResult{}}
	routes := b.config.Routes // as the spec has them, before any test decides
	for i := range tests {
		b.progress(i, len(tests))
		result, err := b.runTest(ctx, routes, &tests[i])
		if err != nil {
			return err
		}
		all.Results = append(all.Results, result)
		if !result.Passed {
			all.Failed++
		}
	}
	b.progress(len(tests), len(tests))
	if o.JUnit != "" {
		if err := writeJUnit(o.JUnit, all); err != nil {
			return cli.WithStatus(cli.ExitInfrastructure, err)
		}
	}
	switch err := b.show(masked{}, all, func(w io.Writer) { b.describeTests(w, all) }); {
	case err != nil:
		return err
	case all.Tests == 0 && !o.MayMatchNone:
		return cli.WithStatus(cli.ExitNo, fmt.Errorf("no test matches --run %q", o.Run))
	case all.Failed > 0:
		return &cli.Error{Status: cli.ExitNo}
	}
	return nil
}

// masked is the masker of text that has been masked already.
type masked struct{}

func (masked) Mask(text string) string { return text }

func (b *bench) selectTests(o *order.Test) ([]testCase, error) {
	wanted, err := regexp.Compile(o.Run)
	if err != nil {
		return nil, fmt.Errorf("--run: %w", err)
	}
	if err := b.inspect(); err != nil {
		return nil, err
	}
	var all []testCase
	var errs []error
	for _, path := range o.Files {
		tests, err := b.loadTests(path)
		all, errs = append(all, tests...), append(errs, err)
	}
	owners := map[string]*testCase{}
	for i := range all {
		t := &all[i]
		if first := owners[t.goldenPath()]; first != nil && t.Expect.Golden != "" {
			errs = append(errs, t.at.Key("expect", "golden").Errorf("this is also the file of the test %q", first.Name))
		}
		owners[t.goldenPath()] = t
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("the tests cannot be run:\n%w", err)
	}
	return slices.DeleteFunc(all, func(t testCase) bool { return !wanted.MatchString(string(t.Name)) }), nil
}

func (b *bench) runTest(ctx context.Context, routes []relay.Route, t *testCase) (testResult, error) {
	start, run := time.Now(), &trial{testCase: t, received: map[string][]*message.Message{}}
	o := relay.OfflineOptions{Needs: relay.NeedsNothing, Intercept: func(ctx context.Context) context.Context { return model.WithEnrichInterceptor(ctx, run.enrich) }}
	undecided := slices.IndexFunc(routes, func(r relay.Route) bool {
		_, decided := t.Decide[r.Settings.Name]
		return !decided && usesModel(r) && slices.Contains(r.Settings.From, t.Source)
	})
	if undecided >= 0 {
		o.Needs = relay.NeedsModels
	}
	o.Log = filterLog{slog.DiscardHandler, run}
	checksAuth, err := b.checksAuth(t)
	if err != nil {
		return testResult{}, err
	}
	replies, err := b.hasReplies(t)
	if err != nil {
		return testResult{}, err
	}
	r, err := b.openForTest(o, t, checksAuth || replies, memoryStores, noWaits, run.tables, run.standIns)
	if errors.Is(err, relay.ErrEnvironment) {
		err = t.at.Errorf("%v\nto test without the model, add decide: {%s: [DESTINATION]}", err, routes[undecided].Settings.Name)
	}
	if err != nil {
		return testResult{}, err
	}
	rep, err := b.sendAll(ctx, r, run, checksAuth, replies)
	if err = cmp.Or(err, r.Close()); err != nil { // closing waits for shadows
		return testResult{}, err
	}
	run.judge(rep)
	if t.Expect.Golden != "" {
		run.judgeGolden(r.Mask(run.transcript(rep)), b.Test.Update)
	}
	result := testResult{File: t.path, Name: string(t.Name), Passed: run.failures == nil, Duration: time.Since(start), Report: json.RawMessage(r.Mask(jsonText(rep)))}
	for _, f := range run.failures {
		result.Failures = append(result.Failures, r.Mask(f))
	}
	return result, nil
}

// openForTest opens the relay with the secrets that t gives, and with the others if auth or a model needs them.
func (b *bench) openForTest(o relay.OfflineOptions, t *testCase, checksAuth bool, changes ...func(*relay.Config)) (_ relay.OfflineRelay, err error) {
	p, asksModel := b.program, o.Needs == relay.NeedsModels
	if p.Secrets, err = testSecrets(p.Secrets, t.Secrets, checksAuth && !asksModel); err != nil {
		return nil, err
	}
	p.Secrets = slices.DeleteFunc(p.Secrets, func(s settings.Entry[string]) bool {
		_, given := t.Secrets[s.Name]
		return !given && !checksAuth && !asksModel
	})
	return b.openProgram(p, o, changes...)
}

// sendAll sends the earlier messages of a test and then its own, and returns the report on that.
func (b *bench) sendAll(ctx context.Context, r relay.OfflineRelay, t *trial, checksAuth, replies bool) (_ *report.Message, err error) {
	g := new(auth.Guard)
	if checksAuth || replies {
		if g, err = b.openGuard(r, t.testCase); err != nil {
			return nil, err
		}
	}
	if !checksAuth {
		g = &auth.Guard{Unsigned: g.Unsigned, Signed: g.Signed}
	}
	send := func(m *message.Message, id string, g *auth.Guard) (*report.Message, error) {
		m.SetID(id)
		m.Source, m.Protocol = t.Source, "test"
		if t.Expect.Golden != "" {
			m.ReceivedAt = goldenTime
		}
		b.fillSecrets(m)
		response, refusal := answer(g, m)
		t.response = response
		switch {
		case errors.Is(refusal, auth.ErrUndecided):
			return nil, t.at.Errorf("%v\nto test without the issuer's keys, add auth: false", refusal)
		case refusal != nil:
			return &report.Message{ID: id, Source: t.Source, Status: unauthorized, Error: refusal.Error(), Routes: []*report.Route{}}, nil
		case response != nil && !response.Deliver:
			return &report.Message{ID: id, Source: t.Source, Status: replied, Routes: []*report.Route{}}, nil
		}
		return r.Receive(ctx, t.Source, m)
	}
	for i, earlier := range t.After {
		id := cmp.Or(string(earlier.ID), fmt.Sprintf("%s-after-%d", t.ID, i+1))
		if _, err := send(earlier.message(bodyOf(earlier.Body)), id, new(auth.Guard)); err != nil {
			return nil, err
		}
	}
	t.forgetEarlier()
	return send(t.message(t.body), string(t.ID), g)
}

func (b *bench) describeTests(w io.Writer, all testResults) {
	for _, r := range all.Results {
		fmt.Fprintln(w, b.verdict(r.Passed), cli.Line(r.Name))
		for _, f := range r.Failures {
			fmt.Fprintln(w, "    ", cli.Text(f, "       "))
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed\n", all.Tests-all.Failed, all.Failed)
}
