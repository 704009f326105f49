package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A forwarder sends copies of messages to a URL, one at a time.
type forwarder struct {
	to       *url.URL
	keepPath bool
	header   http.Header
	client   http.Client
}

func forwardCommand(g *globals) *cobra.Command {
	f := &forwarder{header: http.Header{}}
	f.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	var to string
	var headers []string
	cmd := &cobra.Command{
		Use:   "forward [SPEC]",
		Short: "Send a copy of what a running relay receives to a URL",
		Long: "Sends a copy of each message that a running relay receives to a URL, such as a server under development.\n" +
			"A copy is tried once, and the relay's own deliveries go on.",
		Example: "  hikyakuc forward --source stripe --to http://localhost:3000 --keep-path",
	}
	client := newTailClient(g, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.configure(to, headers); err != nil {
			return err
		}
		return client.follow(cmd.Context(), args, func(e *tailEvent) error {
			if e.Report != nil {
				return nil
			}
			answer, err := f.send(cmd.Context(), e.message)
			if err != nil {
				answer = "failed: " + err.Error()
			}
			_, err = fmt.Println(heading(e.message), cli.Line(answer))
			return err
		})
	}
	flags := cmd.Flags()
	flags.StringVar(&to, "to", "", "the `URL` to send to")
	flags.BoolVar(&f.keepPath, "keep-path", false, "add the path and query that the message came to")
	flags.StringArrayVarP(&headers, "header", "H", nil, "a header to set, as `'Name: value'`; may be repeated")
	flags.DurationVar(&f.client.Timeout, "timeout", 10*time.Second, "the time allowed for one request")
	require(cmd, "to")
	return cmd
}

func (f *forwarder) configure(to string, headers []string) (err error) {
	if err := scalar.URL(to, []string{"http", "https"}); err != nil {
		return fmt.Errorf("--to %w", err)
	}
	for _, header := range headers {
		i := strings.IndexAny(header, ":=")
		if i < 0 || !message.ValidName(header[:i]) {
			return errors.New("--header must be 'Name: value'")
		}
		f.header.Add(header[:i], strings.TrimSpace(header[i+1:]))
	}
	f.to, err = url.Parse(to)
	return err
}

// send returns the status of the answer.
func (f *forwarder) send(ctx context.Context, m *message.Message) (string, error) {
	method, _ := m.Attributes.Get("http.method")
	req, err := http.NewRequestWithContext(ctx, cmp.Or(method.Text(), http.MethodPost), f.target(m), bytes.NewReader(m.Body()))
	if err != nil {
		return "", err
	}
	for _, field := range m.Header {
		if !hop.Only(field.Name) {
			req.Header.Add(field.Name, field.Value)
		}
	}
	if contentType := m.ContentType(); contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	maps.Copy(req.Header, f.header)
	req.Host = f.header.Get("Host")
	resp, err := f.client.Do(req)
	if err != nil {
		return "", errors.Unwrap(err) // without the URL
	}
	return resp.Status, resp.Body.Close()
}

func (f *forwarder) target(m *message.Message) string {
	u := *f.to
	if !f.keepPath {
		return u.String()
	}
	below := path.Clean("/" + m.Subject) // so that it stays below the URL's own path
	if below != "/" && strings.HasSuffix(m.Subject, "/") {
		below += "/"
	}
	query, _ := m.Attributes.Get("http.query")
	u.Path, u.RawQuery = strings.TrimSuffix(u.Path, "/")+below, strings.Trim(u.RawQuery+"&"+query.Text(), "&")
	return u.String()
}
