package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// A backlog is what waits for a destination, or for one of its keys.
type backlog struct {
	Name, Key, State, Error string
	Backlog                 int
	OldestWait              float64 `json:"oldest_wait_seconds"`
	Keys                    []backlog
}

func statusCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status [SPEC]",
		Short:   "List a running relay's destinations, and its paused or failing customers",
		Example: "  hikyakuc status",
	}
	client := newAdminClient(g, cmd)
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := client.locate(args); err != nil {
			return err
		}
		var answer struct{ Destinations []backlog }
		if err := client.askOrPrint(cmd.Context(), http.MethodGet, "/v1/destinations", nil, &answer, asJSON); err != nil || asJSON {
			return err
		}
		return infrastructure(printBacklogs(answer.Destinations))
	}
	return cmd
}

func printBacklogs(destinations []backlog) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DESTINATION\tKEY\tSTATE\tWAITING\tOLDEST\tERROR")
	for _, d := range destinations {
		for _, b := range append([]backlog{d}, d.Keys...) {
			oldest := time.Duration(b.OldestWait) * time.Second
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", cli.Line(d.Name), cli.Line(cmp.Or(b.Key, "-")), cli.Line(b.State), b.Backlog, oldest, cli.Line(cmp.Or(b.Error, "-")))
		}
	}
	return table.Flush()
}
