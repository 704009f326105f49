package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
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
	// Spec is set with --base, and so is Keys, which has the changes that are no safeguards.
	Spec      string   `json:"spec,omitempty"`
	Keys      []change `json:"keys,omitempty"`
	IsNew     bool     `json:"new,omitempty"`
	IsRemoved bool     `json:"removed,omitempty"`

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

// A differ has the flags of diff.
type differ struct {
	*globals
	messages, base string
	asJSON         bool
	trace          order.Trace
}

func diffCommand(g *globals) *cobra.Command {
	d := &differ{globals: g, trace: order.Trace{Now: time.Now().UTC()}}
	cmd := &cobra.Command{
		Use:   "diff OLD NEW | --base REF [SPEC]",
		Short: "Show what a change to a spec does to its safeguards and to sample messages",
		Long: "List each change to auth, signing, TLS, dedupe, ordering, buffering, redaction or a guarantee,\nany new host, port or secret, and the messages that two specs route or render differently.\n" +
			"With --base, compare a spec with itself at a git revision, and list every other changed key too.\nNothing is delivered, but models are asked. A difference exits 1.",
		Example: "  hikyakuc diff --base main ./...\n  hikyakuc diff old.yaml hikyaku.yaml --messages samples.jsonl",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case d.base != "":
				return d.againstBase(cmd.Context(), args)
			case len(g.files) > 0:
				return errors.New("diff takes its two specs as arguments, not as -f")
			case len(args) != 2:
				return errors.New("diff takes two specs, or --base and a revision")
			}
			old, err := g.load(args[:1])
			if err != nil {
				return err
			}
			relay, err := g.load(args[1:])
			if err != nil {
				return err
			}
			found, err := d.compare(cmd.Context(), old, relay)
			if err != nil {
				return err
			}
			return d.report(found)
		},
	}
	cmd.Flags().StringVar(&d.base, "base", "", "the git revision `REF` to compare with")
	cmd.Flags().StringVar(&d.messages, "messages", "", "a `FILE` with one body on each line")
	cmd.Flags().BoolVar(&d.trace.Envelopes, "envelopes", false, "the lines are envelopes, as in a file of dead letters")
	cmd.Flags().StringVar(&d.trace.Source, "source", "", "the `NAME` of the source that they come from (default: an envelope's own, or else each)")
	jsonFlag(cmd, &d.asJSON)
	return cmd
}

func (d *specDiff) isEmpty() bool {
	return !d.IsNew && len(d.Changed)+len(d.Safeguards)+len(d.Keys)+len(d.NewHosts)+len(d.NewPorts)+len(d.NewSecrets) == 0
}

// report prints a difference, and fails unless it is empty.
func (g *differ) report(d *specDiff) (err error) {
	if g.asJSON {
		err = printJSON(d)
	} else {
		d.print(cli.Palette(g.colored(os.Stdout)))
	}
	if err == nil && !d.isEmpty() {
		return &cli.Error{Status: cli.ExitNo}
	}
	return err
}

func (g *differ) compare(ctx context.Context, old, relay *compiler.Relay) (*specDiff, error) {
	messages, err := readSamples(g.messages)
	if err != nil {
		return nil, fmt.Errorf("--messages: %w", err)
	}
	var reports [2]*compiler.Report
	var facts [2][]order.Facts
	for i, r := range []*compiler.Relay{old, relay} {
		reports[i] = r.Explain()
		if messages == nil {
			continue
		}
		if err := g.askWorkbench(ctx, r, order.Order{Trace: &g.trace}, messages, &facts[i]); err != nil {
			return nil, err
		}
	}
	d := &specDiff{Messages: len(facts[0]), Changed: []changedMessage{}, Safeguards: reports[1].ChangedSafeguards(reports[0])}
	for i, old := range facts[0] {
		if changes := changesOf(old.Of, facts[1][i].Of); changes != nil {
			mask(changes, reports)
			d.Changed = append(d.Changed, changedMessage{old.Line, changes})
		}
	}
	if g.base != "" {
		d.Keys = reports[1].ChangedKeys(reports[0])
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
	if d.IsNew {
		fmt.Println("the spec is new")
		return
	}
	if d.IsRemoved {
		fmt.Println("the spec was removed")
		return
	}
	for _, m := range d.Changed {
		printChanges(colors, fmt.Sprint("line ", m.Line), m.Changes)
	}
	if len(d.Safeguards) > 0 {
		printChanges(colors, "safeguards", d.Safeguards)
	}
	if len(d.Keys) > 0 {
		printChanges(colors, "other keys", d.Keys)
	}
	list := func(kind string, names []string) {
		for _, name := range names {
			fmt.Printf("new %s: %s\n", kind, cli.Line(name))
		}
	}
	list("host", d.NewHosts)
	list("port", d.NewPorts)
	list("secret", d.NewSecrets)
	switch {
	case d.Messages > 0:
		fmt.Printf("%d of %s changed\n", len(d.Changed), count(d.Messages, "message"))
	case d.Spec == "":
		fmt.Println("routing was not compared; give --messages for that")
	}
}
