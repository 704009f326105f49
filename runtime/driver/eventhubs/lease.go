package eventhubs

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

// leases divides partitions evenly among the replicas that share a store. A lease
// is a key that expires, and holds its owner's name. It only spreads the work:
// epochs, not leases, keep two readers apart. It belongs to one goroutine.
type leases struct {
	store  stores.Store
	prefix string
	owner  string
	term   time.Duration
	// held maps a partition to the time from which it may be read.
	held map[string]time.Time
}

func (l *leases) key(partition string) string { return l.prefix + partition + ":lease" }

// balance renews the leases that it holds, and takes more up to a fair share.
// After an error, held still has those that it is not known to have lost.
func (l *leases) balance(ctx context.Context, partitions []string) error {
	others := map[string][]string{}
	var free []string
	for _, p := range partitions {
		owner, found, err := l.store.Get(ctx, l.key(p))
		_, held := l.held[p]
		switch {
		case err != nil:
		case string(owner) == l.owner || held && !found:
			err = l.take(ctx, p, string(owner))
		case !found:
			free = append(free, p)
		default:
			delete(l.held, p)
			others[string(owner)] = append(others[string(owner)], p)
		}
		if err != nil {
			return err
		}
	}
	for share := (len(partitions) + len(others)) / (len(others) + 1); len(free) > 0 && len(l.held) < share; free = free[1:] {
		if err := l.take(ctx, free[0], ""); err != nil {
			return err
		}
	}
	for {
		var richest string
		for owner := range others {
			if len(others[owner]) > len(others[richest]) {
				richest = owner
			}
		}
		theirs := others[richest]
		if len(theirs) < len(l.held)+2 {
			return nil
		}
		others[richest] = theirs[1:]
		if err := l.take(ctx, theirs[0], richest); err != nil {
			return err
		}
	}
}

// take gets or renews a lease, if from still has it. From "" means that nobody does.
func (l *leases) take(ctx context.Context, partition, from string) (err error) {
	var taken bool
	if from == "" {
		taken, err = l.store.SetNX(ctx, l.key(partition), []byte(l.owner), l.term)
	} else {
		taken, err = l.store.CompareAndSwap(ctx, l.key(partition), []byte(from), []byte(l.owner), l.term)
	}
	switch _, held := l.held[partition]; {
	case err != nil:
	case !taken:
		delete(l.held, partition)
	case from != "" && from != l.owner: // it gets a round to notice, and one to store its checkpoint
		l.held[partition] = time.Now().Add(2 * l.round())
	case !held:
		l.held[partition] = time.Time{}
	}
	return err
}

// round is the time between calls of balance.
func (l *leases) round() time.Duration { return l.term / 5 }

// release lets others have the partitions at once.
func (l *leases) release(ctx context.Context) {
	for partition := range l.held {
		_, _ = l.store.CompareAndSwap(ctx, l.key(partition), []byte(l.owner), nil, l.term) // else it expires
	}
}
