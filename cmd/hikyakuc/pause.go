package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/runtime/admin"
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
		var answer admin.PauseAnswer
		if err := client.exchange(cmd.Context(), http.MethodPost, path, nil, &answer); err != nil {
			return err
		}
		switch {
		case asJSON:
			return json.NewEncoder(os.Stdout).Encode(answer)
		case verb == "pause":
			printPause(what, answer)
		default:
			printResume(what, answer)
		}
		return nil
	}
	return cmd
}

func printPause(what string, a admin.PauseAnswer) {
	if a.Stored {
		fmt.Println("paused", what)
	} else {
		fmt.Printf("paused %s, until the relay restarts: it has no disk buffer or journal to keep that in\n", what)
	}
	switch {
	case a.Backlog == nil:
	case *a.Backlog > 0:
		fmt.Printf("that key has %s waiting\n", count(*a.Backlog, "message"))
	case !a.InTable:
		fmt.Println("no message with that key is waiting, and no table confirms it; check its spelling")
	}
}

func printResume(what string, a admin.PauseAnswer) {
	switch {
	case a.WasPaused && a.Paused:
		fmt.Printf("resumed %s, but all of %s is still paused\n", what, a.Destination)
	case a.WasPaused:
		fmt.Println("resumed", what)
	case a.Paused:
		fmt.Printf("%s had no pause of its own, and all of %s is still paused\n", what, a.Destination)
	default:
		fmt.Println(what, "was not paused")
	}
	if len(a.PausedKeys) > 0 {
		fmt.Printf("still paused, until each is resumed with --key: %s\n", quoteSome(a.PausedKeys))
	}
}

// quoteSome lists the first of texts, and counts the rest.
func quoteSome(texts []string) string {
	const most = 10
	var quoted []string
	for _, text := range texts[:min(len(texts), most)] {
		quoted = append(quoted, strconv.Quote(text))
	}
	if len(texts) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(quoted, ", ")
}
