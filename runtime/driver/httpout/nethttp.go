package httpout

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// maxDrain is how much of an unwanted answer is read to keep its connection.
const maxDrain = 256 << 10

// New returns a destination that sends with net/http.
func New(s settings.HTTP) driver.Destination {
	return &destination{settings: s, transport: netTransport{&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 1 << 16, // the destination's concurrency is the real bound
		IdleConnTimeout:     90 * time.Second,
	}}}
}

type netTransport struct{ *http.Transport }

func (t netTransport) close() { t.CloseIdleConnections() }

func (t netTransport) exchange(ctx context.Context, r *request, limit int) (*driver.Reply, error) {
	req := (&http.Request{Method: r.method, URL: r.url, Host: r.header.Get("Host"), Header: make(http.Header, len(r.header))}).WithContext(ctx)
	values := make([]string, len(r.header)) // one allocation for all of them
	for i, f := range r.header {
		if earlier := req.Header[f.Name]; earlier != nil {
			req.Header[f.Name] = append(earlier, f.Value)
		} else {
			values[i] = f.Value
			req.Header[f.Name] = values[i : i+1 : i+1]
		}
	}
	if body := r.body; len(body) > 0 {
		req.ContentLength, req.Body = int64(len(body)), io.NopCloser(bytes.NewReader(body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	resp, err := t.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()

	reply := &driver.Reply{Status: resp.StatusCode, Header: make(message.Header, 0, len(resp.Header))}
	for name, values := range resp.Header {
		for _, text := range values {
			reply.Header = append(reply.Header, message.Field{Name: name, Value: text})
		}
	}
	if resp.Body == http.NoBody {
		return reply, nil
	}
	if reply.Body, err = io.ReadAll(io.LimitReader(resp.Body, int64(limit)+1)); err != nil {
		if reply.Body = nil; limit == maxReply {
			return nil, err
		}
	}
	_, _ = io.CopyN(io.Discard, resp.Body, maxDrain) // the status is the answer, whatever follows it
	return reply, nil
}
