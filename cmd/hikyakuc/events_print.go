package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
)

func printEvent(e journal.Event) {
	fmt.Println(cli.Line(fmt.Sprintf("%s from %s at %s: %s %s", e.ID, e.Source, e.ReceivedAt.Format(time.RFC3339), e.Status, e.Error)))
	var m struct {
		Body json.RawMessage
		Text string `json:"body_text"`
	}
	if json.Unmarshal(e.Message, &m) == nil && e.BodyKept {
		fmt.Println("  body:", cli.Line(cmp.Or(string(m.Body), m.Text, "(binary or empty; --json has it)")))
	}
	for _, r := range e.Routes {
		if r.Filtered {
			fmt.Printf("  route %s: filtered\n", cli.Line(r.Route))
		}
	}
	for _, d := range e.Deliveries {
		printDetails("route ", d.Route, " to ", d.Destination, " for ", d.Key, ", part ", d.Part, ": ", d.Status, ": ", d.Error)
		for _, a := range d.Attempts {
			line := fmt.Sprintf("attempt at %s took %.0fms: %s", a.At.Format(time.RFC3339), a.DurationMS, cmp.Or(a.Error, "ok"))
			if a.Answer != "" {
				line += "; answer: " + a.Answer
			}
			fmt.Println("   ", cli.Line(line))
		}
		if d.PausedBy != "" {
			fmt.Println("   ", cli.Line(describePause(d)))
		}
	}
	for _, r := range e.Resends {
		printResend(r)
	}
	for _, earlier := range e.Earlier {
		fmt.Println()
		printEvent(earlier)
	}
}

func printResend(r journal.Resend) {
	way, status := "through the routes", r.Status
	if r.Destination != "" {
		way = "to " + r.Destination
	} else if r.Route != "" {
		way = "through route " + r.Route
	}
	switch r.Status {
	case "paused":
		status = "queued behind a pause"
	case "failed":
		status = "failed at " + r.At.Format(time.RFC3339)
	}
	printDetails("resend ", way, " for ", r.Key, ", part ", r.Part, ": ", status, ": ", r.Error)
}

// printDetails prints a line of pairs, each a prefix and a text. It leaves out a later pair whose text is empty.
func printDetails(pairs ...string) {
	line := pairs[0] + pairs[1]
	for pair := range slices.Chunk(pairs[2:], 2) {
		if pair[1] != "" {
			line += pair[0] + pair[1]
		}
	}
	fmt.Println(" ", cli.Line(line))
}

// describePause says what holds a delivery back, and how to end that.
func describePause(d journal.Delivery) string {
	if d.PausedBy == "key" {
		return fmt.Sprintf("its key is paused; run: hikyakuc resume %s --key %q", d.Destination, d.Key)
	}
	return "its destination is paused; run: hikyakuc resume " + d.Destination
}

// whyUnmatched says why a resend or a discard has passed over an event.
func whyUnmatched(e journal.Event) string {
	entries := append([]journal.Event{e}, e.Earlier...)
	e = entries[max(slices.IndexFunc(entries, func(e journal.Event) bool { return e.Status != "duplicate" }), 0)]
	why := fmt.Sprintf("%s is %s, with no open dead letter that fits the request", e.ID, e.Status)
	if i := slices.IndexFunc(e.Deliveries, func(d journal.Delivery) bool { return d.PausedBy != "" }); i >= 0 {
		why += "; " + describePause(e.Deliveries[i])
	}
	return why
}
