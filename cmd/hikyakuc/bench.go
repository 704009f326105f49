package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
)

type benchReport struct {
	Messages    int64       `json:"messages"`
	PerSecond   float64     `json:"messages_per_second"`
	Deliveries  int64       `json:"deliveries"`
	DeadLetters int64       `json:"dead_letters"`
	Lines       []lineShare `json:"lines"`
}

// A lineShare is the processor time of one line of the spec. With no place, it is that of the relay itself.
type lineShare struct {
	At    string  `json:"at,omitempty"`
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}

func benchCommand(g *globals) *cobra.Command {
	var messages string
	var asJSON bool
	o := new(order.Bench)
	cmd := &cobra.Command{
		Use:   "bench [SPEC] --messages FILE",
		Short: "Measure the routes on sample messages, and show which lines cost most",
		Long: "Run samples through the compiled routes again and again, with stand-ins for every endpoint.\n" +
			"Dedupe and ai routers are passed over, and enrich gets the answer {}.",
		Example: "  hikyakuc bench --messages samples.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Duration <= 0 {
				return errors.New("--time must be above 0")
			}
			samples, err := readSamples(messages)
			if samples == nil {
				return fmt.Errorf("--messages: %w", cmp.Or(err, errors.New("name a file")))
			}
			relay, err := g.load(args)
			if err != nil {
				return err
			}
			scratch, err := os.MkdirTemp("", "hikyakuc-")
			if err != nil {
				return infrastructure(err)
			}
			defer os.RemoveAll(scratch)
			o.Profile = cmp.Or(o.Profile, filepath.Join(scratch, "cpu.pprof"))
			var result order.BenchResult
			if err := g.askWorkbench(cmd.Context(), relay, order.Order{Bench: o}, samples, &result); err != nil {
				return err
			}
			report := benchReport{result.Messages, float64(result.Messages) / result.Took.Seconds(), result.Deliveries, result.DeadLetters, nil}
			if report.Lines, err = sharesOf(o.Profile, relay); err != nil {
				return infrastructure(err)
			}
			if asJSON {
				return printJSON(report)
			}
			report.print()
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&messages, "messages", "", "a `FILE` with one body on each line")
	flags.BoolVar(&o.Envelopes, "envelopes", false, "the lines are envelopes, as in a file of dead letters")
	flags.StringVar(&o.Source, "source", "", "the `NAME` of the source that they come from (default: the only one)")
	flags.DurationVar(&o.Duration, "time", 3*time.Second, "how long to run")
	flags.StringVar(&o.Profile, "profile", "", "keep the CPU profile in `FILE`, for go tool pprof")
	jsonFlag(cmd, &asJSON)
	require(cmd, "messages")
	return cmd
}

// sharesOf divides a profile among the lines of the spec, the dearest first.
func sharesOf(path string, relay *compiler.Relay) ([]lineShare, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	byPlace, total := map[string]int64{}, int64(0)
	for _, sample := range p.Sample {
		byPlace[placeOf(sample, relay)] += sample.Value[0]
		total += sample.Value[0]
	}
	shares := []lineShare{}
	for place, n := range byPlace {
		text, _ := relay.Line(place)
		shares = append(shares, lineShare{place, cmp.Or(text, "the relay itself"), float64(n) / float64(total)})
	}
	slices.SortFunc(shares, func(a, b lineShare) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.At, b.At)) })
	return shares, nil
}

// placeOf returns the innermost line of the spec in a sample's stack, or else that of its transform, or "".
func placeOf(sample *profile.Sample, relay *compiler.Relay) string {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if file := line.Function.Filename; file == "" || strings.HasSuffix(file, ".go") || strings.HasSuffix(file, ".s") {
				continue
			}
			place := fmt.Sprint(line.Function.Filename, ":", line.Line)
			if _, ok := relay.Line(place); ok {
				return place
			}
		}
	}
	if step := sample.Label[order.StepLabel]; step != nil {
		return relay.PlaceOf(step[0])
	}
	return ""
}

func (r *benchReport) print() {
	fmt.Printf("%.0f messages a second (%.2f µs each), with %.2f deliveries for each\n", r.PerSecond, 1e6/r.PerSecond, float64(r.Deliveries)/float64(r.Messages))
	if r.DeadLetters > 0 {
		fmt.Printf("%.0f%% were dead-lettered, which is slow; hikyakuc route shows why\n", 100*float64(r.DeadLetters)/float64(r.Messages))
	}
	width := 0
	for _, l := range r.Lines {
		width = max(width, len(l.At))
	}
	fmt.Println("\n   CPU")
	for _, l := range r.Lines {
		fmt.Printf("%5.1f%%  %-*s  %.80s\n", 100*l.Share, width, l.At, cli.Line(l.Text))
	}
}
