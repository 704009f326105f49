package redis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// longestBlock bounds one read, so that a dead server is noticed.
const longestBlock = 5 * time.Second

type streamConsumer struct {
	dialer
	keys settings.RedisInput
	// position is where the group starts if it is missing. It follows what was read, so
	// that a server that has lost the group does not skip what was added before the relay was back.
	position string
}

func (c *streamConsumer) Open(h *driver.Host) error {
	if c.keys.Stream == "" || c.keys.Group == "" {
		return errors.New("needs a channel, or a stream and a group, that is not empty")
	}
	if c.keys.Consumer == "" {
		machine, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("consumer has no default: %w", err)
		}
		c.keys.Consumer = machine + "-" + h.Name
	}
	c.keys.AckWait = max(c.keys.AckWait, 100*time.Millisecond)
	c.position = "$"
	if c.keys.Start == "earliest" {
		c.position = "0"
	}
	return c.open(h, c.keys.FailoverURLs...)
}

func (c *streamConsumer) Consume(ctx context.Context, s *subscribe.Session) error {
	o, err := c.options(s.URL)
	if err != nil {
		return err
	}
	// Only closing its client ends a read, and acks must outlive that.
	o.ReadTimeout = longestBlock + patience
	r := &reader{streamConsumer: c, session: s, client: goredis.NewClient(new(*o)), ledger: newLedger(goredis.NewClient(o), &c.keys)}
	defer r.ledger.client.Close()
	defer r.client.Close()
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(reading, func() { r.client.Close() })

	finish, kept := make(chan struct{}), make(chan error, 1)
	go func() {
		err := r.ledger.keep(finish)
		stop(err)
		kept <- err
	}()
	stop(r.run(reading))
	if ctx.Err() != nil {
		s.Wait()
	}
	close(finish)
	if err := <-kept; ctx.Err() != nil {
		return err
	}
	return context.Cause(reading)
}

// A reader fetches the entries of one connection.
type reader struct {
	*streamConsumer
	session *subscribe.Session
	client  *goredis.Client
	ledger  *ledger
}

func (r *reader) run(ctx context.Context) error {
	if err := r.join(ctx); err != nil {
		return err
	}
	if r.position == "$" {
		r.position = r.lastID(ctx)
	}
	r.session.Connected()
	err := r.claim(ctx, r.keys.Consumer, 0) // what it had before a crash
	for due := time.Now(); err == nil; {
		if wait := time.Until(due); wait >= time.Millisecond { // Redis takes 0 as forever
			err = r.readNew(ctx, min(wait, longestBlock))
		} else {
			err = r.claim(ctx, "", r.keys.AckWait)
			due = time.Now().Add(r.keys.AckWait / 2)
		}
	}
	return err
}

// join creates the group only if it is missing, so that a user need not be allowed to.
func (r *reader) join(ctx context.Context) error {
	err := r.client.XPending(ctx, r.keys.Stream, r.keys.Group).Err()
	if goredis.HasErrorPrefix(err, "NOGROUP") {
		err = r.client.XGroupCreateMkStream(ctx, r.keys.Stream, r.keys.Group, r.position).Err()
	}
	if goredis.HasErrorPrefix(err, "BUSYGROUP") { // another replica was first
		return nil
	}
	return err
}

// lastID returns that of the stream's last entry, or "$" if it may not ask.
func (r *reader) lastID(ctx context.Context) string {
	last, err := r.client.XRevRangeN(ctx, r.keys.Stream, "+", "-", 1).Result()
	if err != nil {
		return "$"
	}
	if len(last) == 0 {
		return "0"
	}
	return last[0].ID
}

func (r *reader) readNew(ctx context.Context, block time.Duration) error {
	room, err := r.ledger.room(ctx)
	if err != nil {
		return err
	}
	streams, err := r.client.Do(ctx, "xreadgroup", "group", r.keys.Group, r.keys.Consumer,
		"count", room, "block", block.Milliseconds(), "streams", r.keys.Stream, ">").Slice()
	if errors.Is(err, goredis.Nil) {
		return nil
	} else if err != nil || len(streams) == 0 {
		return err
	}
	stream, _ := streams[0].([]any)
	if len(stream) != 2 {
		return errors.New("the reply to XREADGROUP is not a stream and its entries")
	}
	entries := parseEntries(stream[1])
	if len(entries) > 0 {
		r.position = entries[len(entries)-1].id
	}
	return r.hand(ctx, entries)
}

// claim takes over the pending entries of owner, or of anyone, that have been idle for so long.
func (r *reader) claim(ctx context.Context, owner string, idle time.Duration) error {
	for start := "-"; ; {
		room, err := r.ledger.room(ctx)
		if err != nil {
			return err
		}
		pending, err := r.client.XPendingExt(ctx, &goredis.XPendingExtArgs{
			Stream: r.keys.Stream, Group: r.keys.Group, Consumer: owner, Idle: idle, Start: start, End: "+", Count: int64(room),
		}).Result()
		if err != nil || len(pending) == 0 {
			return err
		}
		start = "(" + pending[len(pending)-1].ID
		entries, err := r.take(ctx, slices.DeleteFunc(pending, func(p goredis.XPendingExt) bool { return r.ledger.holds(p.ID) }), idle)
		if err != nil {
			return err
		}
		if err := r.hand(ctx, entries); err != nil {
			return err
		}
	}
}

// take claims those of pending that nobody else has since, and acknowledges those that were deleted.
func (r *reader) take(ctx context.Context, pending []goredis.XPendingExt, idle time.Duration) ([]entry, error) {
	if len(pending) == 0 {
		return nil, nil
	}
	args := []any{"xclaim", r.keys.Stream, r.keys.Group, r.keys.Consumer, idle.Milliseconds()}
	missing := map[string]int64{}
	for _, p := range pending {
		args, missing[p.ID] = append(args, p.ID), p.RetryCount
	}
	reply, err := r.client.Do(ctx, args...).Result()
	if err != nil {
		return nil, err
	}
	entries := parseEntries(reply)
	for i, e := range entries {
		entries[i].deliveries += missing[e.id]
		delete(missing, e.id)
	}
	for id := range missing {
		found, err := r.client.XRange(ctx, r.keys.Stream, id, id).Result()
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			r.ledger.settle(id, true)
		}
	}
	return entries, nil
}

func (r *reader) hand(ctx context.Context, entries []entry) error {
	r.ledger.hold(entries)
	for i := range entries {
		id := entries[i].id
		settler := subscribe.SettleFunc(func(final bool) { r.ledger.settle(id, final) })
		if err := r.session.Submit(ctx, entries[i].message(&r.keys), settler); err != nil {
			r.ledger.giveBack(entries[i:])
			return err
		}
	}
	return nil
}
