package systemone

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/ai/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type client struct {
	name, prefix string
	id           string // the model, as its server knows it
	wrapped      bool   // state and questions go inside "input"
	url          *url.URL
	header       http.Header // shared by all requests
	secrets      []string
}

func newClient(env model.Env, name, base, path, key string) *client {
	c := &client{name: name, url: wire.URL(env, name, base), secrets: []string{key}, header: http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/json"},
		"User-Agent":   {"hikyakuc/" + version.Version},
	}}
	c.prefix, c.id, _ = strings.Cut(name, "/")
	if path != "/" {
		c.url = c.url.JoinPath(path)
	}
	if user := c.url.User; key != "" {
		c.header.Set("Authorization", "Bearer "+key)
	} else if user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		c.header.Set("Authorization", "Basic "+login)
		c.secrets = []string{password, login}
	}
	return c
}

func (c *client) Name() string { return c.name }

// Ask follows no redirect, which would be a second request and could carry the key elsewhere.
func (c *client) Ask(ctx context.Context, q *model.Question) (*model.Answer, error) {
	body := c.encode(q)
	req := &http.Request{Method: http.MethodPost, URL: c.url, Host: c.header.Get("Host"), Header: c.header, ContentLength: int64(len(body))}
	// With GetBody, a request is moved off a connection that closed before any of it was sent.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	resp, err := wire.Transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, wire.MaxReply+1))
	text := value.View(reply)
	root, _ := value.Parse(text)
	switch {
	case resp.StatusCode/100 != 2 || refused(root):
		refusal := wire.Refusal{Status: resp.StatusCode, Header: resp.Header, Body: text}
		return nil, refusal.Failure(q.Turns, c.secrets...)
	case err != nil:
		return nil, err
	case len(reply) > wire.MaxReply:
		return nil, wire.BadOutput(0, wire.ErrTooLarge.Error())
	}
	return c.decode(root, q)
}
