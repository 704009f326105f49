// Package nethttp is the engine that sends requests with net/http. It serves every spec.
package nethttp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Engine is an [httpclient.Engine].
func Engine(n httpclient.Network) httpclient.Transport { return transport{NewPool(n)} }

type transport struct{ *Pool }

func (t transport) Close() { t.CloseIdleConnections() }

func (t transport) Connect(ctx context.Context, u *url.URL) error {
	if t.network.Guard == nil {
		proxy, err := http.ProxyFromEnvironment(&http.Request{URL: u})
		if err != nil {
			return err
		}
		u = cmp.Or(proxy, u)
	}
	conn, err := t.dial(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (t transport) Exchange(ctx context.Context, r *httpclient.Request) (*driver.Reply, error) {
	traced, up := followUpload(ctx, len(r.Body))
	resp, err := t.RoundTrip(newRequest(traced, r))
	close(up.answered)
	if err != nil {
		return nil, err
	}
	read := sync.OnceValues(func() (*driver.Reply, error) {
		reply, _, err := ReadReply(ctx, resp, r)
		return reply, err
	})
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 && len(r.Body) > 0 {
		if !up.over() { // the receiver may read on only as we do
			go read() //nolint:errcheck // the result is kept for the calls below
		}
		if err := up.wait(ctx); err != nil {
			resp.Body.Close()
			_, _ = read() // so that nothing uses r afterwards
			return nil, httpclient.Unread(err)
		}
	}
	if wait, limited := r.DrainWait(ctx, resp.StatusCode); limited && resp.Body != http.NoBody {
		defer time.AfterFunc(wait, func() { resp.Body.Close() }).Stop()
	}
	return read()
}

func newRequest(ctx context.Context, r *httpclient.Request) *http.Request {
	req := (&http.Request{Method: r.Method, URL: r.URL, Host: r.Header.Get("Host"), Header: make(http.Header, len(r.Header))}).WithContext(ctx)
	values := make([]string, len(r.Header)) // one allocation for all of them
	for i, f := range r.Header {
		if earlier := req.Header[f.Name]; earlier != nil {
			req.Header[f.Name] = append(earlier, f.Value)
		} else {
			values[i] = f.Value
			req.Header[f.Name] = values[i : i+1 : i+1]
		}
	}
	if body := r.Body; len(body) > 0 {
		req.ContentLength, req.Body = int64(len(body)), io.NopCloser(bytes.NewReader(body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	return req
}

// ReadReply is [httpclient.ReadBody] for all of a response. It does not close the body.
func ReadReply(ctx context.Context, resp *http.Response, r *httpclient.Request) (reply *driver.Reply, whole bool, err error) {
	reply = &driver.Reply{Status: resp.StatusCode, Header: make(message.Header, 0, len(resp.Header))}
	for name, values := range resp.Header {
		for _, text := range values {
			reply.Header = append(reply.Header, message.Field{Name: name, Value: text})
		}
	}
	switch {
	case resp.StatusCode == http.StatusSwitchingProtocols: // its body is the connection, which no context ends
		return reply, false, nil
	case resp.Body == http.NoBody:
		return reply, true, nil
	}
	if whole, err = httpclient.ReadBody(ctx, reply, resp.Body, r); err != nil {
		return nil, false, err
	}
	return reply, whole, nil
}
