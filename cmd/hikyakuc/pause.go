package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/spf13/cobra"
)

// pauseCommand returns the command pause or resume.
func pauseCommand(g *globals, verb string) *cobra.Command {
	var key string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     verb + " DESTINATION [SPEC]",
		Short:   map[string]string{"pause": "Stop a running relay from sending to a destination; its messages wait", "resume": "Let a running relay send to a paused destination again"}[verb],
		Example: fmt.Sprintf("  hikyakuc %s ledger\n  hikyakuc %[1]s customers --key acme", verb),
		Args:    cobra.MinimumNArgs(1),
	}
	client := newAdminClient(g, cmd)
	cmd.Flags().StringVar(&key, "key", "", "only the customer with this `KEY`, of a destination with per")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := client.locate(args[1:]); err != nil {
			return err
		}
		path, what := "/v1/destinations/"+url.PathEscape(args[0])+"/"+verb, args[0]
		if cmd.Flags().Changed("key") {
			path, what = path+"?key="+url.QueryEscape(key), fmt.Sprintf("%s for %q", what, key)
		}
		var answer struct {
			Destination string `json:"destination"`
			Key         string `json:"key,omitempty"`
			Paused      bool   `json:"paused"`
			Stored      bool   `json:"stored"`
		}
		if err := client.exchange(cmd.Context(), http.MethodPost, path, nil, &answer); err != nil {
			return err
		}
		switch {
		case asJSON:
			return json.NewEncoder(os.Stdout).Encode(answer)
		case verb == "resume" && answer.Paused:
			fmt.Printf("resumed %s, but all of %s is still paused\n", what, args[0])
		case verb == "pause" && !answer.Stored:
			fmt.Printf("paused %s, until the relay restarts: it has no disk buffer or journal to keep that in\n", what)
		default:
			fmt.Printf("%sd %s\n", verb, what)
		}
		return nil
	}
	return cmd
}
