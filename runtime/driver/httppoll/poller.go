package httppoll

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A poller is the part of a source that a reload replaces.
type poller struct {
	settings settings.HTTPPoll
	split    transform.Split
	options  []httpclient.Option

	client  *httpclient.Client
	subject string
}

func (p *poller) open(h *driver.Host) (err error) {
	keys := httpclient.Keys{Method: p.settings.Method, URL: settings.Template{Text: p.settings.URL}, Fetches: true}
	for _, header := range p.settings.Headers {
		keys.Headers = append(keys.Headers, settings.Entry[settings.Template]{Name: header.Name, Value: settings.Template{Text: header.Value}})
	}
	if p.client, err = httpclient.Open(h, nethttp.Engine, keys, p.options); err != nil {
		return err
	}
	p.subject = httpclient.PublicURL(p.settings.URL, h.Masker)
	_, err = p.request(validators{}) // every poll would fail alike
	return err
}

func (p *poller) request(seen validators) (*httpclient.Request, error) {
	header, body := message.Header{{Name: "Accept-Encoding", Value: "gzip"}}, []byte(p.settings.Body)
	if len(body) > 0 {
		m := message.New(body)
		m.Sniff(message.SniffText)
		header = header.Add("Content-Type", m.ContentType())
	}
	r, err := p.client.Request(nil, header, body)
	if err != nil || !r.OnlyReads() { // other methods would get 412 in place of 304
		return r, err
	}
	if seen.etag != "" {
		r.Set("If-None-Match", seen.etag)
	}
	if seen.modified != "" {
		r.Set("If-Modified-Since", seen.modified)
	}
	return r, nil
}

// fetch returns an answer of 2xx or 304, or the error of the last attempt.
func (p *poller) fetch(ctx context.Context, seen validators, limit int) (*driver.Reply, error) {
	for n := 1; ; n++ {
		reply, err := p.attempt(ctx, seen, limit)
		if err == nil || n >= p.settings.Retry.Attempts || !send.Retryable(&p.settings.Retry, err) {
			return reply, err
		}
		wait := backoff.Wait(n, p.settings.Retry.Backoff, p.settings.Retry.MaxBackoff, p.settings.Retry.Jitter)
		if asked := driver.Classify(err).RetryAfter; asked > 0 && *p.settings.Retry.RespectRetryAfter {
			wait = min(asked, p.settings.Retry.MaxBackoff)
		}
		if backoff.Sleep(ctx, wait) != nil {
			return nil, err
		}
	}
}

func (p *poller) attempt(ctx context.Context, seen validators, limit int) (*driver.Reply, error) {
	r, err := p.request(seen)
	if err != nil {
		return nil, err
	}
	r.Limit = limit
	timeout := p.settings.Timeout
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch reply, err := p.client.Do(ctx, r); {
	case err == nil, reply != nil && reply.Status == 304:
		return reply, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, driver.Fail(driver.Timeout, fmt.Errorf("no answer within %v", timeout))
	default:
		return nil, err
	}
}

func (p *poller) messages(reply *driver.Reply, decode message.Decoder) (iter.Seq[*message.Message], error) {
	if p.split != nil {
		text, err := decode.Text(reply.Body, reply.Header.Get("Content-Type"))
		if err != nil {
			return nil, err
		}
		return p.split.Messages(text)
	}
	m := message.New(reply.Body)
	m.SetContentType(reply.Header.Get("Content-Type"))
	return slices.Values([]*message.Message{m}), nil
}
