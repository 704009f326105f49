package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/compiler"
	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A specDiff is how a new spec differs from an old one.
type specDiff struct {
	Messages   int              `json:"messages"`
	Changed    []changedMessage `json:"changed"`
	Safeguards []change         `json:"safeguards"`
	NewHosts   []string         `json:"new_hosts"`
	NewPorts   []string         `json:"new_ports"`
	NewSecrets []string         `json:"new_secrets"`
}

type changedMessage struct {
	Line    int      `json:"line"`
	Changes []change `json:"changes"`
}

type change = compiler.Change

func diffCommand(g *globals) *cobra.Command {
	var messages string
	var asJSON bool
	trace := order.Trace{Now: time.Now().UTC()}
	cmd := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Show what a change to a spec does to its safeguards and to sample messages",
		Long:    "List each change to auth, signing, TLS, dedupe, ordering, buffering, redaction or a guarantee,\nany new host, port or secret, and the messages that two specs route or render differently.\nNothing is delivered, but models are asked. A difference exits 1.",
		Example: "  git show main:hikyaku.yaml > old.yaml\n  hikyakuc diff old.yaml hikyaku.yaml --messages samples.jsonl",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(g.files) > 0 {
				return errors.New("diff takes its two specs as arguments, not as -f")
			}
			d, err := g.diff(cmd.Context(), args, messages, &trace)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(d)
			} else {
				d.print(cli.Palette(g.colored(os.Stdout)))
			}
			if err == nil && len(d.Changed)+len(d.Safeguards)+len(d.NewHosts)+len(d.NewPorts)+len(d.NewSecrets) > 0 {
				return &cli.Error{Status: cli.ExitNo}
			}
			return err
		},
	}
	cmd.Flags().StringVar(&messages, "messages", "", "a `FILE` with one body on each line")
	cmd.Flags().BoolVar(&trace.Envelopes, "envelopes", false, "the lines are envelopes, as in a file of dead letters")
	cmd.Flags().StringVar(&trace.Source, "source", "", "the `NAME` of the source that they come from (default: an envelope's own, or else each)")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (g *globals) diff(ctx context.Context, specs []string, path string, trace *order.Trace) (*specDiff, error) {
	messages, err := readSamples(path)
	if err != nil {
		return nil, fmt.Errorf("--messages: %w", err)
	}
	var reports [2]*compiler.Report
	var facts [2][]order.Facts
	for i, spec := range specs {
		relay, err := g.load([]string{spec})
		if err == nil && messages != nil {
			facts[i], err = g.trace(ctx, relay, messages, trace)
		}
		if err != nil {
			return nil, err
		}
		reports[i] = relay.Explain()
	}
	d := &specDiff{Messages: len(facts[0]), Changed: []changedMessage{}, Safeguards: reports[1].ChangedSafeguards(reports[0])}
	for i, old := range facts[0] {
		if changes := changesOf(old.Of, facts[1][i].Of); changes != nil {
			mask(changes, reports)
			d.Changed = append(d.Changed, changedMessage{old.Line, changes})
		}
	}
	oldHosts, oldPorts, oldSecrets := needsOf(reports[0])
	hosts, ports, secrets := needsOf(reports[1])
	d.NewHosts, d.NewPorts, d.NewSecrets = added(oldHosts, hosts), added(oldPorts, ports), added(oldSecrets, secrets)
	return d, nil
}

// mask hides the credentials that either spec writes out, which a rendered header or URL may hold.
func mask(changes []change, reports [2]*compiler.Report) {
	for _, c := range changes {
		for _, text := range []*string{c.Old, c.New} {
			if text != nil {
				*text = reports[1].Mask(reports[0].Mask(*text))
			}
		}
	}
}

// readSamples returns a file of messages, or nil for no path. It objects to a file
// that would make two specs look alike because no route can read it.
func readSamples(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data = value.TrimBOM(data); len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	n := 0
	for line := range bytes.Lines(data) {
		if n, line = n+1, bytes.TrimSpace(line); len(line) > 0 && (line[0] == '{' || line[0] == '[') && !json.Valid(line) {
			fmt.Fprintf(os.Stderr, "%s:%d: warning: this is not JSON, and goes as text; each line must be one whole body\n", path, n)
			break
		}
	}
	return data, nil
}

// trace returns what a relay does with messages, which are one on each line.
func (g *globals) trace(ctx context.Context, relay *compiler.Relay, messages []byte, o *order.Trace) (facts []order.Facts, err error) {
	path, args, err := g.prepare(ctx, relay, order.Order{Trace: o, JSON: true})
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, path, args...)
	child.Stdin, child.Stderr = bytes.NewReader(messages), os.Stderr
	out, err := child.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, &cli.Error{Status: max(failed.ExitCode(), cli.ExitUsage)}
	} else if err != nil {
		return nil, infrastructure(err)
	}
	return facts, json.Unmarshal(out, &facts)
}

func changesOf(before, after map[string]string) (changes []change) {
	subjects := maps.Clone(before)
	maps.Copy(subjects, after)
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		// Of an endpoint that only one side reaches, the body says enough.
		endpoint, part, _ := strings.Cut(subject, " ")
		_, reached := before[endpoint+" body"]
		if _, reaches := after[endpoint+" body"]; reached != reaches && part != "body" {
			continue
		}
		c := change{Subject: subject}
		if text, ok := before[subject]; ok {
			c.Old = &text
		}
		if text, ok := after[subject]; ok {
			c.New = &text
		}
		if c.Old == nil || c.New == nil || *c.Old != *c.New {
			changes = append(changes, c)
		}
	}
	return changes
}

func needsOf(r *compiler.Report) (hosts, ports, secrets []string) {
	for _, h := range r.Hosts {
		hosts = append(hosts, h.Host)
	}
	for _, p := range r.Ports {
		ports = append(ports, p.Address+"/"+p.Protocol)
	}
	for _, s := range r.Secrets {
		secrets = append(secrets, fmt.Sprintf("%s (%s)", s.Name, strings.Join(s.From, ", ")))
	}
	return hosts, ports, secrets
}

func added(before, after []string) []string {
	return slices.DeleteFunc(append([]string{}, after...), func(s string) bool { return slices.Contains(before, s) })
}

func printChanges(colors cli.Palette, heading string, changes []change) {
	fmt.Println(colors.Bold(heading))
	for _, c := range changes {
		subject := cli.Line(c.Subject)
		if c.Old != nil {
			fmt.Println(colors.Bad("  - " + subject + ": " + cli.Text(*c.Old, "      ")))
		}
		if c.New != nil {
			fmt.Println(colors.Good("  + " + subject + ": " + cli.Text(*c.New, "      ")))
		}
	}
}

func (d *specDiff) print(colors cli.Palette) {
	for _, m := range d.Changed {
		printChanges(colors, fmt.Sprint("line ", m.Line), m.Changes)
	}
	if len(d.Safeguards) > 0 {
		printChanges(colors, "safeguards", d.Safeguards)
	}
	list := func(kind string, names []string) {
		for _, name := range names {
			fmt.Printf("new %s: %s\n", kind, cli.Line(name))
		}
	}
	list("host", d.NewHosts)
	list("port", d.NewPorts)
	list("secret", d.NewSecrets)
	if d.Messages == 0 {
		fmt.Println("routing was not compared; give --messages for that")
		return
	}
	fmt.Printf("%d of %s changed\n", len(d.Changed), count(d.Messages, "message"))
}
