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
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// maxGuardedIdle bounds idle connections where messages choose the hosts.
const maxGuardedIdle = 1024

// Engine is an [httpclient.Engine].
func Engine(n httpclient.Network) httpclient.Transport {
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         httpclient.Dial,
		TLSClientConfig:     n.TLS.Clone(),
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 1 << 16, // the caller's concurrency is the real bound
		IdleConnTimeout:     httpclient.IdleTimeout,
	}
	if n.Guard != nil {
		t.Proxy, t.DialContext, t.MaxIdleConns = nil, n.Guard, maxGuardedIdle
	}
	return transport{t}
}

type transport struct{ *http.Transport }

func (t transport) Close() { t.CloseIdleConnections() }

func (t transport) Connect(ctx context.Context, u *url.URL) error {
	if t.Proxy != nil {
		proxy, err := t.Proxy(&http.Request{URL: u})
		if err != nil {
			return err
		}
		u = cmp.Or(proxy, u)
	}
	conn, err := t.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (t transport) Exchange(ctx context.Context, r *httpclient.Request, limit int) (*driver.Reply, error) {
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
	resp, err := t.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, _, err := ReadReply(resp, r, limit)
	return reply, err
}

// ReadReply is [httpclient.ReadBody] for all of a response. It does not close the body.
func ReadReply(resp *http.Response, r *httpclient.Request, limit int) (reply *driver.Reply, whole bool, err error) {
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
	if whole, err = httpclient.ReadBody(reply, resp.Body, r, limit); err != nil {
		return nil, false, err
	}
	return reply, whole, nil
}
