package eventhubs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

const (
	recordVersion = 1
	// forever stands for no expiry, which a store does not offer.
	forever = 100 * 365 * 24 * time.Hour
	// beginning is the sequence number before the first event.
	beginning = -1
)

var errTakenOver = errors.New("another replica has taken the partition over")

// A record is the stored form of a checkpoint.
type record struct {
	Version int `json:"v"`
	// Sequence is the number of the event up to which all are final.
	Sequence int64 `json:"sequence"`
	// Epoch rises with each takeover, and is the owner level of Owner's reader.
	Epoch int64  `json:"epoch"`
	Owner string `json:"owner"`
}

// A checkpoint is one owner's access to a record. Every write is a compare-and-set,
// so an earlier owner cannot overwrite a later one. It belongs to one goroutine.
type checkpoint struct {
	store stores.Store
	key   string
	record
	stored []byte // nil if the store has none
}

// load returns what the store has, which is the zero record and nil if it has none.
func (c *checkpoint) load(ctx context.Context) (r record, stored []byte, _ error) {
	stored, found, err := c.store.Get(ctx, c.key)
	if err != nil || !found {
		return r, nil, err
	}
	if json.Unmarshal(stored, &r) != nil || r.Version != recordVersion {
		return r, nil, fmt.Errorf("%s is not a checkpoint of version %d, and is left as it is", c.key, recordVersion)
	}
	return r, stored, nil
}

func (c *checkpoint) swap(ctx context.Context, next record) (swapped bool, _ error) {
	text, err := json.Marshal(next)
	if err != nil {
		return false, err
	}
	if c.stored == nil {
		swapped, err = c.store.SetNX(ctx, c.key, text, forever)
	} else {
		swapped, err = c.store.CompareAndSwap(ctx, c.key, c.stored, text, forever)
	}
	if swapped {
		c.record, c.stored = next, text
	}
	return swapped, err
}

// claim takes the record over, with the sequence that position returns for the old one.
func (c *checkpoint) claim(ctx context.Context, owner string, position func(old record) int64) error {
	for {
		old, stored, err := c.load(ctx)
		if err != nil {
			return err
		}
		c.stored = stored
		epoch := max(old.Epoch+1, time.Now().UnixMilli()) // it rises even if the store has forgotten
		if swapped, err := c.swap(ctx, record{recordVersion, position(old), epoch, owner}); swapped || err != nil {
			return err
		}
	}
}

// save moves the checkpoint, or returns errTakenOver.
func (c *checkpoint) save(ctx context.Context, sequence int64) error {
	next := c.record
	for next.Sequence = sequence; c.Sequence != sequence; {
		if swapped, err := c.swap(ctx, next); swapped || err != nil {
			return err
		}
		// The store may only have lost the record, or the answer to an earlier write.
		found, stored, err := c.load(ctx)
		if err != nil {
			return err
		}
		if found.Epoch > c.Epoch || found.Epoch == c.Epoch && found.Owner != c.Owner {
			return errTakenOver
		}
		c.stored = stored
	}
	return nil
}
