package systemone

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/ai/internal/wire"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

type client struct {
	name, prefix string
	id           string // the model, as its server knows it
	wrapped      bool   // state and questions go inside "input"
	server       *wire.Server
}

func newClient(env model.Env, name, base, path, key string) *client {
	c := &client{name: name, server: wire.NewServer(env, name, base)}
	c.prefix, c.id, _ = strings.Cut(name, "/")
	c.server.SetBearer(key)
	if path != "/" {
		c.server.URL = c.server.URL.JoinPath(path)
	}
	return c
}

func (c *client) Name() string { return c.name }

func (c *client) Ask(ctx context.Context, q *model.Question) (*model.Answer, error) {
	s, body := c.server, c.encode(q)
	req := &http.Request{Method: http.MethodPost, URL: s.URL, Host: s.Header.Get("Host"), Header: s.Header, ContentLength: int64(len(body))}
	// With GetBody, a request is moved off a connection that closed before any of it was sent.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, _ = req.GetBody()
	reply, err := s.Exchange(req.WithContext(ctx), q.Turns)
	if err != nil {
		return nil, err
	}
	return c.decode(reply, q)
}
