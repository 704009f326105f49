package main

import (
	"bytes"
	"cmp"
	"encoding/json"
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
	"github.com/hikyakuc/hikyakuc/internal/dlq"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

func dlqCommand(g *globals) *cobra.Command {
	q := &deadLetters{globals: g}
	cmd := group("dlq", "List, inspect and replay the dead letters in a file", q.list(), q.inspect(), q.replay())
	cmd.PersistentFlags().StringVar(&q.Path, "path", "", "the `FILE` of dead letters (default: the spec's)")
	return cmd
}

type deadLetters struct {
	*globals
	dlq.Selection
	age    string
	asJSON bool
}

func (q *deadLetters) sinceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&q.age, "since", "", "only those dead-lettered within `AGE`, such as 2h")
}

// locate completes the selection, from the spec if need be.
func (q *deadLetters) locate(specs []string) error {
	if q.age != "" {
		age, err := scalar.Duration(q.age)
		if err != nil {
			return fmt.Errorf("--since %w", err)
		}
		q.Since = time.Now().Add(-age)
	}
	if q.Path != "" {
		return nil
	}
	env, err := q.environment()
	if err != nil {
		return err
	}
	relay, err := q.load(specs)
	if err == nil {
		q.Path, err = relay.DeadLetterFile(env)
	}
	if err == nil && q.Path == "" {
		err = errors.New("the path of dead_letter is empty in this environment")
	}
	if err != nil {
		return fmt.Errorf("%w; to read a file, give --path", err)
	}
	return nil
}

func (q *deadLetters) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [SPEC]",
		Short:   "List dead letters, oldest first",
		Example: "  hikyakuc dlq list --since 2h\n  hikyakuc dlq list --path dead.jsonl --json",
		RunE: func(_ *cobra.Command, args []string) error {
			if err := q.locate(args); err != nil {
				return err
			}
			return q.print(q.Each)
		},
	}
	q.sinceFlag(cmd)
	cmd.Flags().BoolVar(&q.asJSON, "json", false, "print each whole, as a line of JSON")
	return cmd
}

func (q *deadLetters) print(each func(func(dlq.Letter) error) error) error {
	if q.asJSON {
		return each(func(l dlq.Letter) error {
			_, err := fmt.Printf("%s\n", l.Wire)
			return infrastructure(err)
		})
	}
	table, rows := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	err := each(func(l dlq.Letter) error {
		if rows++; rows == 1 {
			fmt.Fprintln(table, "ID\tAT\tROUTE\tDESTINATION\tREASON\tATTEMPTS\tERROR")
		}
		cells := []string{l.Message.ID(), "", l.Route, l.Destination, l.Reason, strconv.Itoa(l.Attempts), fmt.Sprintf("%.100s", l.Error)}
		if !l.At.IsZero() {
			cells[1] = l.At.Format(time.RFC3339)
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(cli.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
		return nil
	})
	err = cmp.Or(infrastructure(table.Flush()), err)
	fmt.Fprintln(os.Stderr, count(rows, "dead letter"))
	return err
}

func (q *deadLetters) inspect() *cobra.Command {
	return &cobra.Command{
		Use:     "inspect MESSAGE-ID [SPEC]",
		Short:   "Print each dead letter of a message, whole",
		Example: "  hikyakuc dlq inspect 01K5Q8X2M7R4T9V3B6N1C0D8EF",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a MESSAGE-ID, as dlq list shows it")
			}
			if err := q.locate(args[1:]); err != nil {
				return err
			}
			q.IDs = args[:1]
			return q.Each(func(l dlq.Letter) error { return printJSON(json.RawMessage(l.Wire)) })
		},
	}
}

func (q *deadLetters) replay() *cobra.Command {
	var to string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "replay [SPEC]",
		Short: "Send dead letters again",
		Long: "Sends each dead letter to the destination that it failed at, or through its route again.\n" +
			"With --admin a running relay does that; otherwise the spec is built and run here.\n" +
			"The file keeps its letters, so a second replay sends them again.",
		Example: "  hikyakuc dlq replay --since 2h --dry-run\n  hikyakuc dlq replay --id evt_1 --to backup\n" +
			"  hikyakuc dlq replay --path dead.jsonl --admin 127.0.0.1:9090",
	}
	admin := newAdminClient(q.globals, cmd)
	cmd.Flag("admin").Usage = "replay inside the relay whose admin API is at this `URL` or host:port"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch err := q.locate(args); {
		case err != nil:
			return err
		case dryRun:
			defer fmt.Fprintln(os.Stderr, "dry run: nothing was sent")
			return q.print(q.Distinct)
		case !cmd.Flag("admin").Changed && admin.token != "":
			return errors.New("--token needs --admin, the relay to replay in")
		case !cmd.Flag("admin").Changed:
			return q.workbench(cmd, args, order.Order{Replay: &order.Replay{Letters: q.Selection, To: to}, JSON: q.asJSON})
		}
		if err := admin.locate(args); err != nil {
			return err
		}
		return q.Replay(cli.Palette(q.colored(os.Stdout)), q.asJSON, func(l dlq.Letter) (result dlq.Result, _ error) {
			err := admin.exchange(cmd.Context(), http.MethodPost, "/v1/dlq/replay?to="+url.QueryEscape(to), bytes.NewReader(l.Wire), &result)
			return result, err
		})
	}
	q.sinceFlag(cmd)
	cmd.Flags().StringVar(&to, "to", "", "send all to this `DESTINATION`")
	cmd.Flags().StringArrayVar(&q.IDs, "id", nil, "only the message with this `ID`; may be repeated")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be sent")
	jsonFlag(cmd, &q.asJSON)
	return cmd
}
