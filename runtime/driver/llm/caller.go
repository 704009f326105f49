package llm

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const eventStream = "text/event-stream"

// A caller is a request that waits for its answer. It is a [driver.Caller].
type caller struct {
	host                *driver.Host
	streams, wantsUsage bool
	// waiting ends when the caller leaves or runs out of time.
	waiting context.Context
	settled chan struct{}

	mu      sync.Mutex // held for each write
	w       http.ResponseWriter
	over    bool // only wait may use w from then on
	speaker *turn
	results []driver.Result
	outcome *driver.Outcome // once it is settled
}

func newCaller(ctx context.Context, w http.ResponseWriter, h *driver.Host) *caller {
	return &caller{host: h, waiting: ctx, w: w, settled: make(chan struct{})}
}

func (c *caller) Attend(ctx context.Context, destination string) context.Context {
	return context.WithValue(ctx, callerRefKey{}, callerRef{c, destination})
}

func (c *caller) Hear(r driver.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results = append(c.results, r)
}

func (c *caller) Settle(o driver.Outcome) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outcome = &o
	close(c.settled)
	return !c.over
}

// wait ends the answer, once the message is settled or the caller's time is up.
func (c *caller) wait() {
	select {
	case <-c.settled:
	case <-c.waiting.Done():
	}
	c.mu.Lock()
	c.over = true
	reply, p := c.verdict()
	begun, whole := c.speaker != nil, c.speaker != nil && c.speaker.whole
	failed := c.outcome != nil && c.outcome.Status == driver.Failed
	c.mu.Unlock()
	// A write fails only if the caller has left.
	switch {
	case whole && !failed:
		_ = c.send(endOfStream)
	case begun:
		p = cmp.Or(p, &problem{status: 502, code: "upstream_error", text: "the stream broke off"})
		_ = c.send(appendEvent(nil, p.body()), endOfStream)
	case p != nil:
		p.write(c.w)
	case c.streams && isStream(reply):
		_ = c.send(reply.Body)
	case c.streams:
		if whole, ok := parseCompletion(reply.Body); ok {
			_ = c.send(whole.events(c.wantsUsage), endOfStream)
		} else {
			(&problem{status: 502, code: "bad_upstream", text: "the destination's reply is not a chat completion"}).write(c.w)
		}
	default:
		respond(c.w, cmp.Or(reply.Status, http.StatusOK), cmp.Or(reply.Header.Get("Content-Type"), message.TypeJSON), reply.Body)
	}
}

// verdict returns the first completion by its destination's name, or else the first failure, or else any reply.
func (c *caller) verdict() (*driver.Reply, *problem) {
	if c.outcome == nil || c.waiting.Err() != nil && !slices.ContainsFunc(c.results, completes) {
		return nil, &problem{status: 504, code: "timeout", text: "there is no whole answer within the source's timeout"}
	}
	switch o := c.outcome; {
	case o.Status == driver.Failed: // something was neither delivered nor kept, so the request must come again
		return nil, &problem{status: 503, code: "unavailable", text: o.Err.Error()}
	case o.Duplicate:
		return nil, &problem{status: 403, code: "filtered", text: "the request repeats an earlier one"}
	case o.Status == driver.Filtered:
		return nil, &problem{status: 403, code: "filtered", text: "the request was filtered out"}
	case o.Status == driver.Unrouted:
		return nil, &problem{status: 404, code: "model_not_found", text: "no route takes the request"}
	}
	slices.SortStableFunc(c.results, func(a, b driver.Result) int { return strings.Compare(a.Destination, b.Destination) })
	if i := slices.IndexFunc(c.results, completes); i >= 0 {
		return c.results[i].Reply, nil
	}
	if i := slices.IndexFunc(c.results, func(r driver.Result) bool { return r.Reason != "" }); i >= 0 {
		return nil, problemOf(c.results[i], c.host.Masker.Mask(c.results[i].Err.Error()))
	}
	if i := slices.IndexFunc(c.results, func(r driver.Result) bool { return r.Reply != nil && len(r.Reply.Body) > 0 }); i >= 0 {
		return c.results[i].Reply, nil
	}
	return nil, &problem{status: 502, code: "no_reply", text: "no required destination gave a reply"}
}

func completes(r driver.Result) bool {
	return r.Reply != nil && (isStream(r.Reply) || isCompletion(r.Reply.Body))
}

func isStream(r *driver.Reply) bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), eventStream)
}

// send writes events, after the headers if they are the first.
func (c *caller) send(events ...[]byte) error {
	c.w.Header().Set("Content-Type", eventStream)
	c.w.Header().Set("Cache-Control", "no-cache")
	c.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds them back
	conn := http.NewResponseController(c.w)
	_ = conn.SetWriteDeadline(time.Now().Add(patience)) // if that fails, so does the write
	defer func() { _ = conn.SetWriteDeadline(time.Time{}) }()
	for _, text := range events {
		if _, err := c.w.Write(text); err != nil {
			return err
		}
	}
	return conn.Flush()
}
