package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
)

// An eventsClient asks a running relay's journal.
type eventsClient struct {
	*adminClient
	asJSON bool
}

func eventsCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{Use: "events", Short: "Search a running relay's journal, and resend from it"}
	e := &eventsClient{adminClient: newAdminClient(g, cmd)}
	for _, sub := range []*cobra.Command{e.list(), e.show(), e.resend(), e.discard()} {
		jsonFlag(sub, &e.asJSON)
		cmd.AddCommand(sub)
	}
	return cmd
}

// query decodes the answer, and then prints it as JSON or calls show.
func (e *eventsClient) query(cmd *cobra.Command, specs []string, method, path string, request, answer any, show func()) error {
	if err := e.locate(specs); err != nil {
		return err
	}
	if err := e.askOrPrint(cmd.Context(), method, path, request, answer, e.asJSON); err != nil || e.asJSON {
		return orNoJournal(err)
	}
	show()
	return nil
}

// filterFlags adds the flags of a filter, and returns a function that gives those that are set.
func filterFlags(cmd *cobra.Command) func() map[string]string {
	var names []string
	flags := cmd.Flags()
	open := flags.Bool("open", false, "only events with an open dead letter")
	for name, usage := range map[string]string{
		"status": "only events with this `STATUS`", "source": "only events from the source with this `NAME`",
		"destination": "only events for the destination with this `NAME`", "route": "only events on the route with this `NAME`",
		"key": "only events for the customer with this `KEY`", "reason": "only open dead letters with this `REASON`",
		"cause": "only open dead letters with this `CAUSE`, such as \"status 500\"",
		"since": "only events since a `TIME`, or an age such as 2h", "until": "only events before a `TIME`, or an age",
	} {
		flags.String(name, "", usage)
		names = append(names, name)
	}
	return func() map[string]string {
		filter := map[string]string{}
		for _, name := range names {
			if f := flags.Lookup(name); f.Changed {
				filter[name] = f.Value.String()
			}
		}
		if *open {
			filter["open"] = "true"
		}
		return filter
	}
}

func (e *eventsClient) list() *cobra.Command {
	cmd := &cobra.Command{Use: "list [SPEC]", Short: "List events, newest first", Example: "  hikyakuc events list --status dead_lettered --since 2h"}
	filter := filterFlags(cmd)
	limit := cmd.Flags().Int("limit", 50, "list up to `N` events")
	cursor := cmd.Flags().String("cursor", "", "go on from the `CURSOR` of an earlier page")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{"limit": {strconv.Itoa(*limit)}, "cursor": {*cursor}}
		for name, text := range filter() {
			query.Set(name, text)
		}
		var page journal.Page
		return e.query(cmd, args, http.MethodGet, "/v1/events?"+query.Encode(), nil, &page, func() {
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			for _, s := range page.Events {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.ReceivedAt.Format(time.RFC3339), cli.Line(s.ID), cli.Line(s.Source), s.Status)
			}
			table.Flush()
			if len(page.Events) == 0 {
				fmt.Fprintln(os.Stderr, "no events match")
			} else if page.Cursor != "" {
				fmt.Fprintln(os.Stderr, "there are more; add --cursor", page.Cursor)
			}
		})
	}
	return cmd
}

func (e *eventsClient) show() *cobra.Command {
	return &cobra.Command{
		Use: "show ID [SPEC]", Short: "Say what happened to an event", Example: "  hikyakuc events show evt_123", Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var event journal.Event
			return e.query(cmd, args[1:], http.MethodGet, "/v1/events/"+pathStep(args[0]), nil, &event, func() { printEvent(event) })
		},
	}
}

// selecting makes cmd post its selection, with more keys, to the route of its name.
func (e *eventsClient) selecting(cmd *cobra.Command, more func() map[string]any, done string) *cobra.Command {
	filter := filterFlags(cmd)
	ids := cmd.Flags().StringArray("id", nil, "the event with this `ID`; may be repeated")
	all := cmd.Flags().Bool("all", false, "every one, with no filter")
	dryRun := cmd.Flags().Bool("dry-run", false, "only count them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(*ids) == 0 && len(filter()) == 0 && !*all {
			return errors.New("say which: give --id, a filter such as --destination, or --all")
		}
		request := more()
		request["ids"], request["filter"], request["dry_run"] = *ids, filter(), *dryRun
		var answer struct {
			Matched, Queued, Discarded int
			UnknownIDs                 []string `json:"unknown_ids"`
		}
		err := e.query(cmd, args, http.MethodPost, "/v1/events/"+cmd.Name(), request, &answer, func() {
			if *dryRun {
				fmt.Printf("%d matched; this is a dry run, so none was %s\n", answer.Matched, done)
				return
			}
			fmt.Printf("%d matched, %d %s\n", answer.Matched, answer.Queued+answer.Discarded, done)
		})
		if err == nil && len(answer.UnknownIDs) > 0 {
			return fmt.Errorf("the journal has no entry with the id %s", quoteSome(answer.UnknownIDs))
		}
		if err == nil && answer.Matched == 0 && !e.asJSON {
			e.explainNoMatch(cmd, *ids)
		}
		return err
	}
	return cmd
}

func (e *eventsClient) explainNoMatch(cmd *cobra.Command, ids []string) {
	const most = 10
	if len(ids) == 0 {
		fmt.Fprintln(os.Stderr, "nothing fits the filter; a message that waits is no dead letter, and `hikyakuc status` shows what waits")
	}
	for _, id := range ids[:min(len(ids), most)] {
		var event journal.Event
		if e.ask(cmd.Context(), http.MethodGet, "/v1/events/"+pathStep(id), nil, &event) == nil {
			fmt.Fprintln(os.Stderr, cli.Line(whyUnmatched(event)))
		}
	}
}

// orNoJournal rewords the error of a relay that lacks the journal's routes.
func orNoJournal(err error) error {
	if err != nil && strings.HasPrefix(err.Error(), "this relay has no route ") {
		return errors.New("this relay has no journal; add one to its spec")
	}
	return err
}

func (e *eventsClient) resend() *cobra.Command {
	cmd := &cobra.Command{Use: "resend [SPEC]", Short: "Send open dead letters again", Example: "  hikyakuc events resend --id evt_123\n  hikyakuc events resend --destination ledger --dry-run"}
	to := cmd.Flags().String("to", "", "send them to this `DESTINATION` in place of their own")
	reroute := cmd.Flags().Bool("reroute", false, "run the messages as received through today's routes")
	return e.selecting(cmd, func() map[string]any { return map[string]any{"to": *to, "reroute": *reroute} }, "queued")
}

func (e *eventsClient) discard() *cobra.Command {
	cmd := &cobra.Command{Use: "discard [SPEC]", Short: "Close dead letters without sending them", Example: "  hikyakuc events discard --id evt_123"}
	erase := cmd.Flags().Bool("erase", false, "delete the events from the journal, with or without dead letters")
	return e.selecting(cmd, func() map[string]any { return map[string]any{"erase": *erase} }, "discarded")
}

// resendCorrected sends a message to each destination that it belongs to, through the steps of its route.
func (c *adminClient) resendCorrected(cmd *cobra.Command, id, route string, destinations []string) error {
	for _, to := range destinations {
		var answer struct{ Queued int }
		request := map[string]any{"ids": []string{id}, "filter": map[string]string{"route": route}, "to": to}
		if err := c.ask(cmd.Context(), http.MethodPost, "/v1/events/resend", request, &answer); err != nil {
			return fmt.Errorf("it is corrected, but cannot be resent: %w", orNoJournal(err))
		}
		if answer.Queued > 0 {
			fmt.Println("queued for", to)
		} else {
			fmt.Printf("not resent to %s: it is there or on its way already, or the journal lacks its body\n", to)
		}
	}
	return nil
}
