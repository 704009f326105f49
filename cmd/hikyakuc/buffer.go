package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/exit"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func bufferCommand() *cobra.Command {
	return group("buffer", "Read the disk buffer of a stopped relay", bufferInspect(), bufferExport())
}

func oneBufferFile(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one FILE: the spec's buffer.path, such as data/buffer.db")
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; give the file that the spec has as buffer.path", args[0])
	}
	return nil
}

// A queueSummary is about the messages of one source, or those held for one destination.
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
		Use: "inspect FILE", Short: "Count the messages that wait", Example: "  hikyakuc buffer inspect data/buffer.db",
		Args: oneBufferFile,
		RunE: func(_ *cobra.Command, args []string) error {
			queues, index := []*queueSummary{}, map[spool.Queue]*queueSummary{}
			found, err := salvage(args[0], func(r spool.Record) error {
				q := index[r.Queue]
				if q == nil {
					q = &queueSummary{Oldest: r.At.UTC()}
					q.Source, q.Destination = r.Queue.Owner()
					queues, index[r.Queue] = append(queues, q), q
				}
				q.Messages, q.Bytes = q.Messages+1, q.Bytes+r.Size()
				return nil
			})
			if err == nil && asJSON {
				err = printJSON(map[string]any{"format": spool.Version, "queues": queues, "unreadable": found.Unreadable, "damaged": found.Damage != nil})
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
		if q.Source == "" {
			name = "held for " + q.Destination
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", name, q.Messages, q.Bytes, q.Oldest.Format(time.RFC3339))
	}
	return infrastructure(table.Flush())
}

func bufferExport() *cobra.Command {
	return &cobra.Command{
		Use: "export FILE", Short: "Print the messages as dead letters, for dlq replay", Args: oneBufferFile,
		Example: "  hikyakuc buffer export data/buffer.db > saved.jsonl",
		RunE: func(_ *cobra.Command, args []string) error {
			out := bufio.NewWriter(os.Stdout)
			// Of the messages of one ordering key, those that are held came first.
			found, err := export(out, args[0], true)
			if err == nil {
				_, err = export(out, args[0], false)
			}
			return cmp.Or(err, infrastructure(out.Flush()), verdict(args[0], found))
		},
	}
}

// export writes either the messages that are held or the others.
func export(out io.Writer, path string, held bool) (spool.Findings, error) {
	return salvage(path, func(r spool.Record) error {
		if _, destination := r.Queue.Owner(); held != (destination != "") {
			return nil
		}
		line, err := asDeadLetter(r)
		if err == nil {
			_, err = out.Write(append(line, '\n'))
		}
		return err
	})
}

func asDeadLetter(r spool.Record) ([]byte, error) {
	m, err := message.ParseRecord(r.Message)
	if err != nil {
		return nil, err
	}
	record := message.Attributes{
		{Key: "version", Value: value.Int(1)},
		{Key: "at", Value: value.String(r.At.UTC().Format(time.RFC3339Nano))},
		{Key: "reason", Value: value.String("buffer")},
	}
	if _, destination := r.Queue.Owner(); destination != "" {
		record = append(record,
			value.Member{Key: "route", Value: value.String(r.Route)},
			value.Member{Key: "destination", Value: value.String(destination)},
			value.Member{Key: "before_secrets", Value: value.Bool(r.BeforeSecrets)})
	}
	if m.KeySuffix != "" {
		record = append(record, value.Member{Key: "key_suffix", Value: value.String(m.KeySuffix)})
	}
	m.SetAttribute("dlq", record.Value())
	return message.AppendWire(nil, m)
}

func salvage(path string, use func(spool.Record) error) (spool.Findings, error) {
	found, err := spool.Salvage(path, use)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = infrastructure(fmt.Errorf("%s: %w", path, err))
	}
	return found, err
}

// verdict is an error unless the file was whole.
func verdict(path string, found spool.Findings) error {
	switch {
	case found.Damage != nil:
		return exit.With(exit.No, fmt.Errorf("%s: %w\nIt was searched for messages. A search can miss some, and find some that have been delivered", path, found.Damage))
	case found.Unreadable > 0:
		return exit.With(exit.No, fmt.Errorf("%s: %s could not be read", path, count(found.Unreadable, "message")))
	}
	return nil
}
