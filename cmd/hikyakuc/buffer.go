package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func bufferCommand() *cobra.Command {
	return group("buffer", "Read the disk buffer of a stopped relay", bufferInspect(), bufferExport())
}

func oneBuffer(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one PATH: the spec's buffer.path, such as data/buffer.db")
	}
	return nil
}

// A waitingMessage is a record of a buffer. With no destination, it has yet to be routed.
type waitingMessage struct {
	segment.Record
	message     *message.Message
	destination string
}

// A queueSummary is about the messages of one source that wait for one destination, or to be routed.
type queueSummary struct {
	Source      string    `json:"source,omitempty"`
	Destination string    `json:"held_for,omitempty"`
	Messages    int       `json:"messages"`
	Bytes       int       `json:"bytes"`
	Oldest      time.Time `json:"oldest"`
}

func bufferInspect() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "inspect PATH", Short: "Count the messages that wait", Example: "  hikyakuc buffer inspect data/buffer.db",
		Args: oneBuffer,
		RunE: func(_ *cobra.Command, args []string) error {
			queues, index := []*queueSummary{}, map[[2]string]*queueSummary{}
			found, err := salvage(args[0], func(w waitingMessage) error {
				owners := [2]string{w.message.Source, w.destination}
				q := index[owners]
				if q == nil {
					q = &queueSummary{Source: owners[0], Destination: owners[1], Oldest: time.Unix(0, w.At).UTC()}
					queues, index[owners] = append(queues, q), q
				}
				q.Messages++
				q.Bytes += len(w.Payload)
				return nil
			})
			slices.SortFunc(queues, func(a, b *queueSummary) int {
				return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Destination, b.Destination))
			})
			if err == nil && asJSON {
				err = printJSON(map[string]any{"format": segment.Version, "queues": queues, "unreadable": found.Unreadable, "damaged": found.Damage != nil})
			} else if err == nil {
				err = printQueues(queues)
			}
			return cmp.Or(err, verdict(args[0], found))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printQueues(queues []*queueSummary) error {
	if len(queues) == 0 {
		fmt.Println("no messages")
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "QUEUE\tMESSAGES\tBYTES\tOLDEST")
	for _, q := range queues {
		name := "from " + q.Source
		if q.Destination != "" {
			name += ", held for " + q.Destination
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", name, q.Messages, q.Bytes, q.Oldest.Format(time.RFC3339))
	}
	return infrastructure(table.Flush())
}

func bufferExport() *cobra.Command {
	return &cobra.Command{
		Use: "export PATH", Short: "Print the messages as dead letters, for dlq replay", Args: oneBuffer,
		Example: "  hikyakuc buffer export data/buffer.db > saved.jsonl",
		RunE: func(_ *cobra.Command, args []string) error {
			out := bufio.NewWriter(os.Stdout)
			// Of the messages of one ordering key, those that have been routed came first.
			found, err := export(out, args[0], true)
			if err == nil {
				_, err = export(out, args[0], false)
			}
			return cmp.Or(err, infrastructure(out.Flush()), verdict(args[0], found))
		},
	}
}

// export writes either the messages that have been routed or the others.
func export(out io.Writer, path string, routed bool) (segment.Findings, error) {
	return salvage(path, func(w waitingMessage) error {
		if routed != (w.destination != "") {
			return nil
		}
		line, err := asDeadLetter(w)
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	})
}

func asDeadLetter(w waitingMessage) ([]byte, error) {
	record := message.Attributes{
		{Key: "version", Value: value.Int(1)},
		{Key: "at", Value: value.String(time.Unix(0, w.At).UTC().Format(time.RFC3339Nano))},
		{Key: "reason", Value: value.String("buffer")},
	}
	for key, text := range map[string]string{"route": w.Route, "destination": w.destination, "key_suffix": w.message.KeySuffix} {
		if text != "" {
			record = append(record, value.Member{Key: key, Value: value.String(text)})
		}
	}
	if w.destination != "" {
		record = append(record, value.Member{Key: "before_secrets", Value: value.Bool(w.BeforeSecrets)})
	}
	w.message.SetAttribute("dlq", record.Value())
	return message.AppendWire(nil, w.message)
}

// salvage reads a buffer of any format.
func salvage(path string, use func(waitingMessage) error) (found segment.Findings, err error) {
	parse := func(log string, r segment.Record) error {
		m, err := message.ParseRecord(r.Payload)
		if err != nil {
			return err
		}
		w := waitingMessage{Record: r, message: m}
		if name, routed := strings.CutPrefix(log, segment.ToDestination+"."); routed {
			w.destination = name
		}
		return use(w)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return found, err
	case info.IsDir():
		found, err = segment.Salvage(path, parse)
	default:
		found, err = spool.Salvage(path, func(r spool.Record) error { return parse(r.Converted()) })
	}
	switch {
	case errors.Is(err, segment.ErrNoBuffer):
		err = fmt.Errorf("%s is no buffer; give what the spec has as buffer.path", path)
	case err != nil:
		err = infrastructure(fmt.Errorf("%s: %w", path, err))
	}
	return found, err
}

// verdict is an error unless the file was whole.
func verdict(path string, found segment.Findings) error {
	switch {
	case found.Damage != nil:
		return cli.WithStatus(cli.ExitNo, fmt.Errorf("%s: %w\nIt was searched for messages. A search can miss some, and find some that have been delivered", path, found.Damage))
	case found.Unreadable > 0:
		return cli.WithStatus(cli.ExitNo, fmt.Errorf("%s: %s could not be read", path, count(found.Unreadable, "message")))
	}
	return nil
}
