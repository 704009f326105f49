package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

var errBadScan = errors.New("redis: the reply to SCAN is malformed")

// scan calls fn once with the name of each list that matches pattern.
func (c *client) scan(ctx context.Context, pattern string, fn func(string) error) error {
	conn := c.acquire()
	defer conn.release()
	masters, err := c.masters(ctx, conn)
	if err != nil {
		return err
	}
	seen := map[string]bool{} // SCAN may repeat itself
	for _, master := range masters {
		for cursor, more := "0", true; more; more = cursor != "0" {
			reply, err := c.doOn(ctx, master, repeatable, "scan", cursor, "match", pattern, "count", 1000, "type", "list")
			page, _ := reply.([]any)
			if len(page) != 2 {
				return cmp.Or(err, errBadScan)
			}
			cursor, _ = page[0].(string)
			for _, name := range texts(page[1]) {
				if seen[name] {
					continue
				}
				seen[name] = true
				if err := fn(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// masters returns the servers that between them hold every key.
func (c *client) masters(ctx context.Context, conn *connection) ([]server, error) {
	if conn.cluster == nil {
		return []server{conn.server}, nil
	}
	// go-redis also lists masters with no slot, such as a dead one that was replaced.
	owners, err := c.slotOwners(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var all, owning []server
	err = c.attempt(ctx, repeatable, func(ctx context.Context) error {
		all, owning = nil, nil
		return conn.cluster.ForEachMaster(ctx, func(_ context.Context, master *goredis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, master)
			if owners[master.NodeAddress()] {
				owning = append(owning, master)
			}
			return nil
		})
	})
	if len(owning) == 0 || len(owning) < len(owners) { // an address is spelled two ways: skip nobody
		return all, err
	}
	return owning, err
}

// slotOwners returns the addresses of a cluster's masters that have slots.
func (c *client) slotOwners(ctx context.Context) (map[string]bool, error) {
	reply, err := c.do(ctx, repeatable, "cluster", "slots")
	ranges, _ := reply.([]any)
	owners := map[string]bool{}
	for _, r := range ranges {
		if fields, _ := r.([]any); len(fields) > 2 { // first slot, last slot, master, replicas
			if master, _ := fields[2].([]any); len(master) > 1 {
				owners[net.JoinHostPort(fmt.Sprint(master[0]), fmt.Sprint(master[1]))] = true
			}
		}
	}
	return owners, err
}
