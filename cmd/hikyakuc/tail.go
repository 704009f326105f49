package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A tailClient follows the messages of a running relay.
type tailClient struct {
	*adminClient
	source string
}

func newTailClient(g *globals, cmd *cobra.Command) *tailClient {
	c := &tailClient{adminClient: newAdminClient(g, cmd)}
	cmd.Flags().StringVar(&c.source, "source", "", "only the messages of the source with this `NAME`")
	return c
}

// A tailEvent has a report once its message is done.
type tailEvent struct {
	Envelope json.RawMessage
	Report   *struct {
		Status, Error string
		Routes        []struct{ Deliveries []tailDelivery }
	}
	data    []byte
	message *message.Message
}

type tailDelivery struct {
	Destination, Error string
	ServedBy           string `json:"served_by"`
	Hops               []struct{ Outcome string }
}

// held reports whether the message is still on disk, which a report counts as served.
func (d tailDelivery) held() bool {
	return len(d.Hops) > 0 && d.Hops[len(d.Hops)-1].Outcome == "held"
}

// follow calls see with each event, until that fails or the relay goes away.
func (c *tailClient) follow(ctx context.Context, specs []string, see func(*tailEvent) error) error {
	if err := c.locate(specs); err != nil {
		return err
	}
	body, err := c.call(ctx, http.MethodGet, "/v1/tail?source="+url.QueryEscape(c.source), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	fmt.Fprintln(os.Stderr, "waiting for messages; Ctrl-C stops")
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return infrastructure(errors.New("the relay has closed the connection"))
		}
		if n, ok := bytes.CutPrefix(line, []byte(": lost ")); ok {
			fmt.Fprintf(os.Stderr, "fell behind the relay; events missed: %s", n)
		}
		data, ok := bytes.CutPrefix(line, []byte("data: "))
		if !ok {
			continue
		}
		e := &tailEvent{data: data}
		if err = json.Unmarshal(data, e); err == nil {
			e.message, err = message.ParseWire(e.Envelope)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "skipped an event:", err)
		} else if err := see(e); err != nil {
			return infrastructure(err)
		}
	}
}

func tailCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "tail [SPEC]",
		Short:   "Watch messages pass through a running relay",
		Example: "  hikyakuc tail --source stripe\n  hikyakuc tail --admin relay.internal:9090 --json | jq .report",
	}
	client := newTailClient(g, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		colors := cli.Palette(g.colored(os.Stdout))
		return client.follow(cmd.Context(), args, func(e *tailEvent) (err error) {
			if asJSON {
				_, err = os.Stdout.Write(e.data)
			} else {
				_, err = fmt.Println(heading(e.message), e.describe(colors))
			}
			return err
		})
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// heading starts a line about m.
func heading(m *message.Message) string {
	return time.Now().Format(time.TimeOnly) + " " + cli.Line(m.Source+" "+m.ID())
}

func (e *tailEvent) describe(colors cli.Palette) string {
	if e.Report == nil {
		return "received " + cli.Line(fmt.Sprintf("%s %.120s", e.message.Subject, e.message.BodyText()))
	}
	var served, held, failed []string
	for _, route := range e.Report.Routes {
		for _, d := range route.Deliveries {
			switch {
			case d.held():
				held = append(held, d.Destination)
			case d.ServedBy != "":
				served = append(served, d.ServedBy)
			case d.Error != "":
				failed = append(failed, d.Destination)
			}
		}
	}
	var parts []string
	if e.Report.Error != "" {
		parts = append(parts, colors.Bad(e.Report.Status)+": "+cli.Line(e.Report.Error))
	}
	add := func(what string, names []string) {
		if names != nil {
			parts = append(parts, what+" "+cli.Line(strings.Join(names, ", ")))
		}
	}
	add(colors.Bad("failed")+" at", failed)
	add(colors.Good("delivered")+" to", served)
	add("held for", held)
	return cmp.Or(strings.Join(parts, "; "), e.Report.Status)
}
