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

	"github.com/hikyakuc/hikyakuc/internal/exit"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/internal/terminal"
	"github.com/hikyakuc/hikyakuc/runtime/internal/intercept"
	"github.com/hikyakuc/hikyakuc/runtime/internal/offline"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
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
		if all.Results = append(all.Results, result); !result.Passed {
			all.Failed++
		}
	}
	b.progress(len(tests), len(tests))
	if o.JUnit != "" {
		if err := writeJUnit(o.JUnit, all); err != nil {
			return exit.With(exit.Infrastructure, err)
		}
	}
	switch err := b.show(masked{}, all, func(w io.Writer) { b.describeTests(w, all) }); {
	case err != nil:
		return err
	case all.Tests == 0:
		return exit.With(exit.No, fmt.Errorf("no test matches --run %q", o.Run))
	case all.Failed > 0:
		return &exit.Error{Status: exit.No}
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
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("the tests cannot be run:\n%w", err)
	}
	return slices.DeleteFunc(all, func(t testCase) bool { return !wanted.MatchString(string(t.Name)) }), nil
}

func (b *bench) runTest(ctx context.Context, routes []relay.Route, t *testCase) (testResult, error) {
	start, run := time.Now(), &trial{testCase: t, received: map[string][]*message.Message{}}
	o := offline.Options{Needs: offline.Nothing, Intercept: func(ctx context.Context) context.Context { return intercept.WithEnrich(ctx, run.enrich) }}
	undecided := slices.IndexFunc(routes, func(r relay.Route) bool {
		_, decided := t.Decide[r.Settings.Name]
		return !decided && usesModel(r) && slices.Contains(r.Settings.From, t.Source)
	})
	if undecided >= 0 {
		o.Needs = offline.Models
	}
	o.Log = filterLog{slog.DiscardHandler, run}
	r, err := b.openWith(o, memoryStores, noWaits, run.standIns)
	if errors.Is(err, offline.ErrEnvironment) {
		err = t.at.Errorf("%v\nto test without the model, add decide: {%s: [DESTINATION]}", err, routes[undecided].Settings.Name)
	}
	if err != nil {
		return testResult{}, err
	}
	m := t.message(t.body)
	m.SetID(string(t.ID))
	m.Protocol = "test"
	rep, err := r.Route(ctx, t.Source, "", m)
	if err = cmp.Or(err, r.Close()); err != nil { // closing waits for shadows
		return testResult{}, err
	}
	run.judge(rep)
	result := testResult{File: t.path, Name: string(t.Name), Passed: run.failures == nil, Duration: time.Since(start), Report: json.RawMessage(r.Mask(jsonText(rep)))}
	for _, f := range run.failures {
		result.Failures = append(result.Failures, r.Mask(f))
	}
	return result, nil
}

func (b *bench) describeTests(w io.Writer, all testResults) {
	for _, r := range all.Results {
		fmt.Fprintln(w, b.verdict(r.Passed), terminal.Line(r.Name))
		for _, f := range r.Failures {
			fmt.Fprintln(w, "    ", terminal.Text(f, "       "))
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed\n", all.Tests-all.Failed, all.Failed)
}
