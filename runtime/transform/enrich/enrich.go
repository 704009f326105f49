// Package enrich is the transform that puts the answer of an HTTP call into a JSON body.
package enrich

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/answers"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxAnswer = 1 << 20

var errNotJSON = errors.New("the answer is not JSON")

// Step makes one call for each message, unless its answer is cached.
func Step(s settings.Enrich, options ...httpclient.Option) transform.Step {
	s = s.WithDefaults()
	e := &enricher{settings: s, path: strings.Split(s.Into, "."), timeout: s.Timeout}
	if s.Cache > 0 && s.Method != http.MethodPost {
		e.cache = answers.NewCache(s.Cache)
	}
	h := (&host.Relay{Logger: slog.New(slog.DiscardHandler), Masker: new(secret.Masker)}).Part("transform", "enrich")
	open := sync.OnceValue(func() (err error) {
		e.skipped = h.Warnings("enrich failed, and the message went on without its answer",
			"mend the service; if messages need the answer, remove on_error", time.Minute)
		e.client, err = httpclient.Open(h, nethttp.Engine, httpclient.Keys{Method: s.Method, URL: s.URL, Headers: s.Headers, Fetches: true}, options)
		return err
	})
	return transform.Step{Waits: true, Attach: func(lent *host.Host) { h = lent }, Apply: func(ctx context.Context, m *message.Message) error {
		err := open()
		if err == nil {
			err = e.apply(ctx, m)
		}
		if err != nil {
			return fmt.Errorf("enrich: %w", err)
		}
		return nil
	}}
}

type enricher struct {
	settings settings.Enrich
	path     []string
	timeout  time.Duration
	cache    *answers.Cache // nil if there is none

	client  *httpclient.Client
	skipped *host.LogSummary
}

func (e *enricher) apply(ctx context.Context, m *message.Message) error {
	root, err := transform.Object(m)
	if err != nil {
		return err
	}
	r, err := e.request(m)
	if err != nil {
		return err
	}
	answer, err := e.answer(ctx, r)
	if err != nil {
		if e.settings.OnError != "skip" || ctx.Err() != nil {
			return err
		}
		e.skipped.Log("id", strings.Clone(m.ID()), "into", e.settings.Into, "error", err)
		return nil
	}
	return transform.Put(m, root, e.path, answer)
}

func (e *enricher) request(m *message.Message) (*httpclient.Request, error) {
	header := message.Header{{Name: "Accept", Value: message.TypeJSON}, {Name: "Accept-Encoding", Value: "gzip"}}
	var body []byte
	if e.settings.Method == http.MethodPost {
		header, body = header.Add("Content-Type", message.TypeJSON), bytes.Clone(m.Body()) // a call that timed out may still be reading it
	}
	if e.settings.Body.IsSet() {
		var err error
		if body, err = e.settings.Body.Append(nil, m); err != nil {
			return nil, err
		}
	}
	return e.client.Request(m, header, body)
}

func (e *enricher) answer(ctx context.Context, r *httpclient.Request) (value.Value, error) {
	if standIn := model.EnrichInterceptorOf(ctx); standIn != nil {
		return parse(standIn(r.Target))
	}
	if e.cache == nil {
		return parse(e.call(ctx, r))
	}
	key := cacheKey(r)
	if answer, ok := e.cache.Get(key); ok {
		return answer, nil
	}
	text, err := e.call(ctx, r)
	answer, err := parse(text, err)
	if err == nil {
		e.cache.Put(key, answer, cap(text))
	}
	return answer, err
}

func (e *enricher) call(ctx context.Context, r *httpclient.Request) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	r.Limit = maxAnswer
	switch reply, err := e.client.Do(limited, r); {
	case err == nil:
		return reply.Body, nil
	case limited.Err() != nil && ctx.Err() == nil:
		late := fmt.Errorf("no answer within %v", e.timeout)
		return nil, failedCall{late, driver.Fail(driver.Timeout, late)}
	default:
		return nil, callError(err)
	}
}

// callError names the kind of a failed call. The error itself may quote the URL, and so the message.
func callError(err error) error {
	failure := driver.Classify(err)
	kind := "the call failed"
	switch {
	case errors.Is(err, httpclient.ErrTooLarge):
		return err
	case slices.Contains(failure.Tags, "egress"):
		kind = "egress: the URL's host is not allowed"
	case len(failure.Tags) > 0 && strings.Trim(failure.Tags[0], "0123456789") == "":
		kind = "status " + failure.Tags[0]
	case slices.Contains(failure.Tags, "connect"):
		kind = "cannot connect"
	}
	return failedCall{secret.NewDetailed(kind, err.Error()), failure}
}

// A failedCall is a [driver.ServiceError].
type failedCall struct {
	error
	failure *driver.Error
}

func (c failedCall) Unwrap() error          { return c.error }
func (c failedCall) Failure() *driver.Error { return c.failure }

func parse(text []byte, err error) (value.Value, error) {
	if err != nil {
		return value.Null, err
	}
	answer, ok := value.Parse(value.TrimBOM(value.View(text)))
	if !ok {
		return value.Null, errNotJSON
	}
	return answer, nil
}

// cacheKey joins what an answer depends on with line breaks, which no URL or header holds.
func cacheKey(r *httpclient.Request) string {
	parts := []string{r.Target}
	for _, f := range r.Header {
		parts = append(parts, f.Name, f.Value)
	}
	return strings.Join(parts, "\n")
}
