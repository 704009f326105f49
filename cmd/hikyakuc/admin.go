package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

// An adminClient calls the admin API of a running relay.
type adminClient struct {
	*globals
	address, token string
	transport      *http.Transport
}

func newAdminClient(g *globals, cmd *cobra.Command) *adminClient {
	c := &adminClient{globals: g, transport: http.DefaultTransport.(*http.Transport).Clone()}
	c.transport.ResponseHeaderTimeout = time.Minute
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.address, "admin", "", "the relay's admin API, as a `URL` or host:port (default: the spec's)")
	flags.StringVar(&c.token, "token", "", "its token (default: $HIKYAKU_ADMIN_TOKEN, else the spec's)")
	return c
}

// locate fills in from the spec what the flags and the environment leave open.
func (c *adminClient) locate(specs []string) error {
	c.token = cmp.Or(c.token, os.Getenv("HIKYAKU_ADMIN_TOKEN"))
	if _, err := os.Stat(c.paths(specs)[0]); c.address != "" && (c.token != "" || err != nil) {
		return nil
	}
	env, err := c.environment()
	if err != nil {
		return err
	}
	relay, err := c.loadUntrained(specs)
	if err != nil {
		return fmt.Errorf("%w; without a spec, give --admin", err)
	}
	if c.address == "" {
		c.address, err = relay.AdminAddress(env)
	}
	if err == nil && c.token == "" {
		if c.token, err = relay.AdminToken(env); err != nil {
			return fmt.Errorf("%w; or give --token", err)
		}
	}
	return err
}

// call returns the body of a 200 answer.
func (c *adminClient) call(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	base := strings.TrimSuffix(c.address, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + scalar.Dialable(base)
	}
	req, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return nil, fmt.Errorf("--admin: %w", err)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, infrastructure(fmt.Errorf("no relay answers at %s: %w", req.URL.Host, err))
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	problem := struct{ Error string }{fmt.Sprintf("%s answers %s; is that the admin API of a relay?", req.URL.Host, resp.Status)}
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&problem) // the relay's own words, if there are any
	switch {
	case resp.StatusCode == http.StatusUnauthorized && c.token == "":
		return nil, errors.New("the relay wants a token; give --token or set HIKYAKU_ADMIN_TOKEN")
	case resp.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("the relay refuses the token; give --token or set HIKYAKU_ADMIN_TOKEN")
	case resp.StatusCode >= 500:
		return nil, infrastructure(errors.New(problem.Error))
	}
	return nil, errors.New(problem.Error)
}

// ask sends request, unless it is nil, and decodes the answer.
func (c *adminClient) ask(ctx context.Context, method, path string, request, answer any) error {
	var text bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&text).Encode(request); err != nil {
			return err
		}
	}
	return c.exchange(ctx, method, path, &text, answer)
}

// askOrPrint is ask, and with asJSON also prints the answer as it came.
func (c *adminClient) askOrPrint(ctx context.Context, method, path string, request, answer any, asJSON bool) error {
	var text json.RawMessage
	if err := c.ask(ctx, method, path, request, &text); err != nil {
		return err
	}
	if err := json.Unmarshal(text, answer); err != nil || !asJSON {
		return infrastructure(err)
	}
	return printJSON(text)
}

// exchange sends request as it is, and decodes the answer.
func (c *adminClient) exchange(ctx context.Context, method, path string, request io.Reader, answer any) error {
	body, err := c.call(ctx, method, path, request)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(body) // to its end, so that the connection serves the next call
	if err == nil {
		err = json.Unmarshal(text, answer)
	}
	return infrastructure(err)
}
