package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxKeyBytes = 256
	// A lane that has had nothing to do for so long is forgotten, with its breaker and its rate limit.
	laneIdle = int64(30 * time.Second)
)

// A RowFinder returns the row of a key. A key that has none is an error.
type RowFinder func(ctx context.Context, h *host.Relay, key string) (value.Value, error)

// Per gives each key of a destination a lane. find is nil if it has no table.
func Per(s settings.Per, find RowFinder) Feature {
	return func(d *destination) {
		d.queue.lanes = &customers{
			settings: s.WithDefaults(), find: find, to: d, shared: d.Share(), byKey: map[string]*lane{},
			gone: d.host.Warnings("a receiver answered 410, so its key is paused until it is resumed",
				"correct the customer's URL, then run hikyakuc resume with --key", 10*time.Second),
		}
		d.queue.relay.buffer.hasLanes = true
	}
}

type customers struct {
	settings settings.Per
	find     RowFinder
	to       *destination
	shared   *send.Shared
	gone     *host.LogSummary

	mu      sync.Mutex
	byKey   map[string]*lane
	sweptAt int64
}

func (c *customers) keyOf(m *message.Message) (string, error) {
	switch key, err := c.settings.Key.Render(m); {
	case err != nil:
		return "", err
	case key == "":
		return "", errors.New("it is empty")
	case len(key) > maxKeyBytes:
		return "", fmt.Errorf("it is longer than %d bytes", maxKeyBytes)
	case !utf8.ValidString(key) || strings.Contains(key, "\x00"): // its pause could not be stored
		return "", errors.New("it is not UTF-8 text")
	default:
		return key, nil
	}
}

func (c *customers) assign(d *delivery) {
	key, err := c.keyOf(d.storable())
	if err != nil {
		d.over, d.Hop = true, send.Hop{Destination: c.to.Name, Outcome: send.TransformError, Err: driver.TemplateError("per.key", err)}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sweep(now())
	l := c.lane(key)
	l.users.Add(1)
	d.to, d.keepsLane = l.queue, true
}

// lane needs the lock.
func (c *customers) lane(key string) *lane {
	if l := c.byKey[key]; l != nil {
		return l
	}
	whole := c.to.queue
	l := &lane{set: c, parent: whole, key: strings.Clone(key), concurrency: c.settings.Concurrency, progressAt: now()}
	sender := c.shared.Part(l.key, customer{c, l.key}, l.concurrency)
	sender.Paused.Store(c.to.Paused.Load())
	if c.to.newLimiter != nil {
		sender.Limiter = c.to.newLimiter()
	}
	q := whole.relay.unlistedQueue(whole.name, sender)
	q.lane, q.destination, q.maxRounds, q.dueAt = l, c.to, 1, whole.dueAt
	own, b := &q.batching, &whole.batching // whose open batch is for its own lock
	own.maxMessages = b.maxMessages
	own.maxBytes = b.maxBytes
	own.maxWait = b.maxWait
	own.takesRuns = b.takesRuns
	own.sizes, own.windows, own.inWindow = b.sizes, b.windows, make([]int, len(b.windows))
	if whole.disk.log != nil {
		l.log.Log = whole.disk.log
		q.disk.log, q.disk.longBacklog = &l.log, 2*l.concurrency
		q.disk.holds = whole.disk.holds
		q.disk.explicitHold = whole.disk.explicitHold
		q.disk.maxAge = whole.disk.maxAge
	}
	l.queue, c.byKey[l.key] = q, l
	return l
}

// sweep forgets the lanes that are idle. It needs the lock.
func (c *customers) sweep(t int64) {
	if t-c.sweptAt < laneIdle/2 {
		return
	}
	c.sweptAt = t
	maps.DeleteFunc(c.byKey, func(_ string, l *lane) bool {
		if l.users.Load() > 0 || l.log.Len() > 0 || l.paused.Load() || !l.mu.TryLock() {
			return false
		}
		defer l.mu.Unlock()
		// A bucket that is forgotten starts full.
		return t-l.progressAt > laneIdle && (l.sender.Limiter == nil || l.sender.Limiter.IsFull())
	})
}

func (c *customers) all() []*lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.byKey))
}

func (c *customers) recover() {
	whole := c.to.queue
	whole.disk.detached.Store(0)
	for {
		entries, err := whole.disk.log.Take(4096, segment.Never)
		if err != nil {
			whole.relay.Fail(whole.relay.explainDisk(err))
		}
		if len(entries) == 0 {
			return
		}
		for _, e := range entries {
			c.mu.Lock()
			l := c.lane(c.storedKey(e))
			c.mu.Unlock()
			l.log.add(e, false)
			l.disk.detached.Add(1)
		}
	}
}

// storedKey is empty for a record that cannot be read or no longer has a key. Its round then says why.
func (c *customers) storedKey(e segment.Entry) string {
	record, err := c.to.queue.disk.log.Read(e.Position)
	if err != nil {
		return ""
	}
	m, err := message.ParseRecord(record.Payload)
	if err != nil {
		return ""
	}
	key, _ := c.keyOf(m)
	return key
}

func (c *customers) pause(key string, on bool) {
	c.mu.Lock()
	changed := slices.Collect(maps.Values(c.byKey))
	if key != "" {
		changed = []*lane{c.lane(key)}
		changed[0].paused.Store(on)
	}
	for _, l := range changed {
		l.sender.Paused.Store(l.paused.Load() || c.to.Paused.Load())
	}
	c.mu.Unlock()
	for _, l := range changed {
		l.kick()
	}
}

func (c *customers) pauseGone(l *lane) {
	if !l.paused.Load() {
		c.gone.Log("key", l.key)
		c.pause(l.key, true)
	}
}

type customer struct {
	*customers
	key string
}

func (c customer) Row(ctx context.Context) (*value.Value, error) {
	if c.key == "" {
		return nil, errors.New("per.key gives nothing for this stored message")
	}
	if c.find == nil {
		return nil, nil //nolint:nilnil // there is no table
	}
	row, err := c.find(ctx, c.to.host.Relay, c.key)
	return &row, err
}
