package eventhubs

import (
	"context"
	"encoding/json"
	"fmt"
)

// originVersion is the format of an origin.
const originVersion = 1

// An origin says where "latest" was when the group first read the hub. A
// partition that it lacks was added since, and is read from its first event.
type origin struct {
	Version int `json:"v"`
	// Ends has the last sequence number of each partition.
	Ends map[string]int64 `json:"ends"`
}

// loadOrigin returns the group's origin. The first replica to look for it stores it.
func (m *member) loadOrigin(ctx context.Context, partitions []string) (*origin, error) {
	store, key := m.leases.store, m.leases.prefix+"origin"
	for {
		call, cancel := context.WithTimeout(ctx, storeLimit)
		stored, found, err := store.Get(call, key)
		cancel()
		if err != nil {
			return nil, err
		}
		if found {
			o := new(origin)
			if json.Unmarshal(stored, o) != nil || o.Version != originVersion {
				return nil, fmt.Errorf("%s is not of version %d, and is left as it is", key, originVersion)
			}
			return o, nil
		}
		if err := m.storeOrigin(ctx, key, partitions); err != nil {
			return nil, err
		}
	}
}

func (m *member) storeOrigin(ctx context.Context, key string, partitions []string) error {
	ends, err := m.ends(ctx, partitions)
	if err != nil {
		return err
	}
	text, err := json.Marshal(origin{originVersion, ends})
	if err != nil {
		return err
	}
	call, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	_, err = m.leases.store.SetNX(call, key, text, forever)
	return err
}

// ends returns none if the hub is newer than the relay, or if a checkpoint shows that the group has read it before.
func (m *member) ends(ctx context.Context, partitions []string) (map[string]int64, error) {
	if m.awaited {
		return nil, nil
	}
	ends := map[string]int64{}
	for _, partition := range partitions {
		call, cancel := context.WithTimeout(ctx, storeLimit)
		_, found, err := m.leases.store.Get(call, m.leases.prefix+partition)
		cancel()
		if err != nil || found {
			return nil, err
		}
		e, err := m.client.extent(ctx, partition)
		if err != nil {
			m.fail(err)
			return nil, err
		}
		ends[partition] = e.last
	}
	return ends, nil
}

// start returns the sequence number after which to read a partition that has no checkpoint.
func (o *origin) start(partition string, e extent) int64 {
	if o == nil {
		return beginning
	}
	if end, ok := o.Ends[partition]; ok && end <= e.last {
		return end
	}
	return beginning
}
