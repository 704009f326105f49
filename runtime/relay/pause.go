package relay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/send"
)

// maxListedKeys bounds the keys that one backlog shows.
const maxListedKeys = 1000

func (o operator) Pause(p host.Pause, on bool) error {
	d := o.byName[p.Destination]
	switch {
	case d == nil:
		return fmt.Errorf("%w %q", host.ErrNoDestination, p.Destination)
	case p.Key != "" && d.queue.lanes == nil:
		return fmt.Errorf("destination %q has no per, and so no keys", p.Destination)
	case p.Key == "":
		d.Paused.Store(on)
		d.queue.kick()
	}
	if d.queue.lanes != nil {
		d.queue.lanes.pause(p.Key, on)
	}
	return nil
}

func (o operator) KeyState(ctx context.Context, p host.Pause) host.KeyState {
	d := o.byName[p.Destination]
	if d == nil || d.queue.lanes == nil || p.Key == "" {
		return host.KeyState{}
	}
	return d.queue.lanes.stateOf(ctx, p.Key)
}

func (c *customers) stateOf(ctx context.Context, key string) (state host.KeyState) {
	c.to.queue.eachLane(func(q *queue) {
		if q.lane.key == key {
			state.Messages = q.backlog().Messages
		}
	})
	if c.find == nil {
		return state
	}
	_, err := c.find(ctx, c.to.host.Relay, key)
	state.HasRow = err == nil
	if ctx.Err() == nil && send.ServiceFailure(err) == nil {
		state.NoRow = err
	}
	return state
}

func (o operator) Pauses() (all []host.Pause) {
	for _, d := range o.destinations {
		if d.Paused.Load() {
			all = append(all, host.Pause{Destination: d.Name})
		}
		d.queue.eachLane(func(q *queue) {
			if q.lane.paused.Load() {
				all = append(all, host.Pause{Destination: d.Name, Key: q.lane.key})
			}
		})
	}
	return all
}

func (o operator) Backlogs() (all []host.Backlog) {
	for _, d := range o.destinations {
		b := d.queue.backlog()
		b.Name = d.Name
		d.queue.eachLane(func(q *queue) {
			own := q.backlog()
			own.Key, b.Messages = q.lane.key, b.Messages+own.Messages
			if q.lane.paused.Load() || own.State == "failing" {
				b.Keys = append(b.Keys, own)
			}
		})
		slices.SortFunc(b.Keys, func(x, y host.Backlog) int { return cmp.Or(y.Messages-x.Messages, cmp.Compare(x.Key, y.Key)) })
		b.Keys = b.Keys[:min(len(b.Keys), maxListedKeys)]
		all = append(all, b)
	}
	return all
}

func (q *queue) backlog() host.Backlog {
	b := host.Backlog{State: "ok", Messages: int(q.length.Load()), OldestWait: q.oldestWait()}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.disk.log != nil && q.lanes == nil {
		b.Messages = max(b.Messages, q.disk.log.Len())
	}
	why := q.outage.lastFailure.Err
	if q.lane != nil {
		why = q.lane.lastError
	}
	failing := q.sender.InOutage() || q.sender.Failing() || !q.sender.CanAttempt()
	switch {
	case q.sender.Paused.Load():
		b.State = "paused"
	case failing:
		b.State = "failing"
	}
	if why != nil && b.State != "ok" {
		b.Error = why.Error()
	}
	return b
}
