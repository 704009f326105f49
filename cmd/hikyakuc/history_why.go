package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/stores"
)

// maxAnswersShown is how many candidates are printed. The JSON has all.
const maxAnswersShown = 5

// An explanation is what the admin API says of a message on one route.
type explanation struct {
	stores.CallRecord
	Words []string `json:"words"`
}

func (h *historyClient) why() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "why MESSAGE-ID [SPEC]",
		Short:   "Say which router decided a message, and why",
		Example: "  hikyakuc history why 01K5Q8X2M7R4T9V3B6N1C0D8EF",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := h.locate(args[1:]); err != nil {
				return err
			}
			var answer struct{ Decisions []explanation }
			if err := h.askOrPrint(cmd.Context(), http.MethodGet, "/v1/decisions/"+pathStep(args[0]), nil, &answer, asJSON); err != nil || asJSON {
				return err
			}
			for _, e := range answer.Decisions {
				e.print(os.Stdout)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the whole record of each route")
	return cmd
}

func (e *explanation) print(w io.Writer) {
	line := func(format string, args ...any) { fmt.Fprintln(w, cli.Text(fmt.Sprintf(format, args...), "    ")) }
	answers := func(all []stores.Answer) {
		all = slices.SortedStableFunc(slices.Values(all), func(a, b stores.Answer) int { return cmp.Compare(b.P, a.P) })
		for _, a := range all[:min(len(all), maxAnswersShown)] {
			line("    %.2f  %s", a.P, a.Candidate)
		}
	}
	line("%s on route %s, for %q, at %s", e.MsgID, e.Route, e.Key, e.At.Format(time.RFC3339))
	for _, p := range e.Passed {
		line("  %s router passed it on: %s", p.Router, p.Why)
		answers(p.Answers)
	}
	if e.Router == "" {
		line("  the record does not say which router decided")
	} else {
		line("  %s router chose %s: %s", e.Router, strings.Join(e.To, ", "), e.Why)
	}
	answers(e.Decision)
	if e.Model != "" {
		line("    model: %s", e.Model)
	}
	if len(e.Words) > 0 {
		line("    words that counted most: %s", strings.Join(e.Words, ", "))
	}
	line("  outcome: %s, taken by %s", e.Outcome, cmp.Or(strings.Join(e.DeliveredTo, ", "), "no destination"))
	if fb := e.Feedback; fb != nil {
		line("  corrected to %s, from %s%s", strings.Join(fb.Correct, ", "), fb.Source, strings.TrimSuffix(": "+fb.Note, ": "))
	}
}
