package tracing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const exportAttempts = 3

// A collector is an otlptrace.Client. The library's own for HTTP would link gRPC,
// log past the masker, and keep its headers through a reload.
type collector struct {
	url      string
	client   http.Client
	headers  atomic.Pointer[settings.Map[string]]
	failures *host.LogSummary
}

func (c *collector) open(h *driver.Host, url string) {
	c.url, c.failures = url, h.Warnings("spans were not exported", "check observability.otel and the collector", time.Minute)
	c.client.Timeout, c.client.Transport = 10*time.Second, nethttp.NewPool(httpclient.Network{})
	// A redirect would take the headers to another host.
	c.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
}

func (*collector) Start(context.Context) error { return nil }
func (*collector) Stop(context.Context) error  { return nil }

// UploadTraces logs a failure itself, as the SDK would print it bare.
func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// On the wire, this is the same as the collector's ExportTraceServiceRequest.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	for n, again := 1, err == nil; again; n++ {
		again, err = c.post(ctx, body)
		again = again && n < exportAttempts && backoff.Sleep(ctx, backoff.Wait(n, 500*time.Millisecond, 5*time.Second, "equal")) == nil
	}
	if err != nil {
		c.failures.Log("error", err)
	}
	return nil
}

func (c *collector) post(ctx context.Context, body []byte) (again bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	for _, h := range *c.headers.Load() {
		req.Header.Set(h.Name, h.Value)
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	resp, err := c.client.Do(req)
	if err != nil {
		return true, errors.Unwrap(err) // without the URL
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // only to keep the connection
	if resp.StatusCode/100 == 2 {
		return false, nil
	}
	retryable := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return slices.Contains(retryable, resp.StatusCode), fmt.Errorf("the collector answered %s", resp.Status)
}
