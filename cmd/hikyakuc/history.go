package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/stores"
)

func historyCommand(g *globals) *cobra.Command {
	h := new(historyClient)
	cmd := group("history", "Show, explain, correct, export and forget the history of a running relay", h.show(), h.why(), h.correct(), h.export(), h.forget())
	h.adminClient = newAdminClient(g, cmd)
	return cmd
}

type historyClient struct {
	*adminClient
	route, key string
}

// pathStep escapes text as one step of a URL's path, even if it is "..".
func pathStep(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }

// ofKey returns a command about one key, whose path in the API it passes to run.
func (h *historyClient) ofKey(name, short string, run func(ctx context.Context, path string) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [SPEC]", Short: short, Example: "  hikyakuc history " + name + " --route triage --key c-42",
		RunE: func(cmd *cobra.Command, args []string) error {
			if h.route == "" || h.key == "" {
				return errors.New("--route and --key must not be empty")
			}
			if err := h.locate(args); err != nil {
				return err
			}
			return run(cmd.Context(), "/v1/history/"+pathStep(h.route)+"/"+pathStep(h.key))
		},
	}
	cmd.Flags().StringVar(&h.route, "route", "", "the route's `NAME`")
	cmd.Flags().StringVar(&h.key, "key", "", "whose history: what history.key renders")
	require(cmd, "route", "key")
	return cmd
}

func (h *historyClient) show() *cobra.Command {
	var asJSON bool
	cmd := h.ofKey("show", "Print a key's history as the model sees it", func(ctx context.Context, path string) error {
		var page struct {
			System  string
			Turns   []struct{ Role, Content string }
			Records []json.RawMessage
		}
		if err := h.askOrPrint(ctx, http.MethodGet, path, nil, &page, asJSON); err != nil || asJSON {
			return err
		}
		if len(page.Records) == 0 {
			fmt.Fprintf(os.Stderr, "%q has no history on route %s\n", h.key, h.route)
			return nil
		}
		if page.System != "" {
			fmt.Println("system:", cli.Text(page.System, "  "))
		}
		for _, t := range page.Turns {
			fmt.Println(t.Role+":", cli.Text(t.Content, "  "))
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the records and their message ids")
	return cmd
}

func (h *historyClient) forget() *cobra.Command {
	return h.ofKey("forget", "Delete all that is kept about a key", func(ctx context.Context, path string) error {
		err := h.ask(ctx, http.MethodDelete, path, nil, new(json.RawMessage))
		if err == nil {
			fmt.Printf("forgot %q on route %s\n", h.key, h.route)
		}
		return err
	})
}

func (h *historyClient) correct() *cobra.Command {
	var to []string
	var note string
	var resend bool
	cmd := &cobra.Command{
		Use:     "correct MESSAGE-ID [SPEC]",
		Short:   "Say where a message should have gone",
		Example: `  hikyakuc history correct 01K5Q8X2M7R4T9V3B6N1C0D8EF --to billing --note "it is about an invoice"`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var rec stores.CallRecord
			err := h.locate(args[1:])
			if err == nil {
				feedback := map[string]any{"msg_id": args[0], "correct": to, "note": note, "source": "cli"}
				err = h.ask(cmd.Context(), http.MethodPost, "/v1/feedback", feedback, &rec)
			}
			if err == nil {
				fmt.Printf("corrected %s to %s, for %q on route %s\n", args[0], strings.Join(to, ", "), rec.Key, rec.Route)
			}
			if err == nil && resend {
				err = h.resendCorrected(cmd, args[0], rec.Route, to)
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&to, "to", nil, "the right `DESTINATION`; may be repeated")
	cmd.Flags().StringVar(&note, "note", "", "why")
	cmd.Flags().BoolVar(&resend, "resend", false, "also send it there, from the journal")
	require(cmd, "to")
	return cmd
}

func (h *historyClient) export() *cobra.Command {
	var since string
	var labeled bool
	cmd := &cobra.Command{
		Use:     "export [SPEC]",
		Short:   "Print records as NDJSON, or the corrected ones as cases for ai test",
		Example: "  hikyakuc history export --labeled --since 30d --route triage > cases.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := h.locate(args); err != nil {
				return err
			}
			query := url.Values{"route": {h.route}, "since": {since}, "labeled": {strconv.FormatBool(labeled)}}
			body, err := h.call(cmd.Context(), http.MethodGet, "/v1/history?"+query.Encode(), nil)
			if err != nil {
				return err
			}
			defer body.Close()
			if labeled {
				return infrastructure(printCases(body))
			}
			return infrastructure(eachRecord(body, func(_ stores.CallRecord, line []byte) { fmt.Printf("%s\n", line) }))
		},
	}
	cmd.Flags().StringVar(&h.route, "route", "", "only the route with this `NAME`")
	cmd.Flags().StringVar(&since, "since", "", "only records younger than `AGE`, such as 30d")
	cmd.Flags().BoolVar(&labeled, "labeled", false, "only corrected records, as cases")
	return cmd
}

func eachRecord(export io.Reader, yield func(rec stores.CallRecord, line []byte)) error {
	for lines := json.NewDecoder(export); ; {
		var line json.RawMessage
		var entry struct {
			stores.CallRecord
			Error string `json:"error"`
		}
		err := lines.Decode(&line)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = json.Unmarshal(line, &entry)
		}
		if err == nil && entry.Error != "" {
			err = errors.New(entry.Error)
		}
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		yield(entry.CallRecord, line)
	}
}

func printCases(export io.Reader) error {
	type labeled struct {
		Name   string   `yaml:"name"`
		Route  string   `yaml:"route"`
		State  string   `yaml:"state"`
		Expect []string `yaml:"expect,flow"`
	}
	cases, skipped := []labeled{}, 0
	err := eachRecord(export, func(rec stores.CallRecord, _ []byte) {
		if rec.State == "" || rec.Feedback == nil {
			skipped++
			return
		}
		cases = append(cases, labeled{rec.Route + " " + rec.MsgID, rec.Route, rec.State, rec.Feedback.Correct})
	})
	if err != nil {
		return err
	}
	if skipped > 0 {
		fmt.Fprintf(os.Stderr, "left out %s with no text of the message\n", count(skipped, "record"))
	}
	text, err := yaml.Dump(map[string][]labeled{"cases": cases})
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
