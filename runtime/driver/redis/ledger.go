package redis

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A ledger holds the entries that were read and not yet acknowledged. It keeps
// other consumers from claiming them, and sends their acks in batches.
type ledger struct {
	client       *goredis.Client
	keys         *settings.RedisInput
	freed, acked host.Bell // rung if there may be news

	mu    sync.Mutex
	held  map[string]struct{}
	final []string
}

func newLedger(client *goredis.Client, keys *settings.RedisInput) *ledger {
	return &ledger{client: client, keys: keys, freed: host.NewBell(), acked: host.NewBell(), held: map[string]struct{}{}}
}

// room waits until more entries may be read, and returns how many.
func (l *ledger) room(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		l.mu.Lock()
		room := l.keys.Prefetch - len(l.held)
		l.mu.Unlock()
		if room > 0 {
			return room, nil
		}
		select {
		case <-l.freed:
		case <-ctx.Done():
		}
	}
	return 0, ctx.Err()
}

func (l *ledger) hold(entries []entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range entries {
		l.held[e.id] = struct{}{}
	}
}

func (l *ledger) holds(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, ok := l.held[id]
	return ok
}

func (l *ledger) release(ids ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		delete(l.held, id)
	}
	l.freed.Ring()
}

// settle leaves an entry that is not final pending, to be claimed after ack_wait.
func (l *ledger) settle(id string, final bool) {
	if !final {
		l.release(id)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.final = append(l.final, id)
	l.acked.Ring()
}

// giveBack lets other consumers claim entries at once.
func (l *ledger) giveBack(entries []entry) {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.id
	}
	l.release(ids...)
	_ = l.setIdle(ids, l.keys.AckWait) // or else they wait for ack_wait
}

// keep runs until finish is closed and the last acks are sent, or a command fails.
func (l *ledger) keep(finish <-chan struct{}) (err error) {
	renew := time.NewTicker(l.keys.AckWait / 2)
	defer renew.Stop()
	for err == nil {
		select {
		case <-l.acked:
			err = l.flush()
		case <-renew.C:
			l.mu.Lock()
			ids := slices.Collect(maps.Keys(l.held))
			l.mu.Unlock()
			err = l.setIdle(ids, 0)
		case <-finish:
			return l.flush()
		}
	}
	return err
}

func (l *ledger) flush() error {
	l.mu.Lock()
	ids := l.final
	l.final = nil
	l.mu.Unlock()
	if len(ids) == 0 {
		return nil
	}
	defer l.release(ids...)
	return l.client.XAck(context.Background(), l.keys.Stream, l.keys.Group, ids...).Err()
}

func (l *ledger) setIdle(ids []string, idle time.Duration) error {
	if len(ids) == 0 {
		return nil
	}
	args := []any{"xclaim", l.keys.Stream, l.keys.Group, l.keys.Consumer, 0}
	for _, id := range ids {
		args = append(args, id)
	}
	return l.client.Do(context.Background(), append(args, "idle", idle.Milliseconds(), "justid")...).Err()
}
