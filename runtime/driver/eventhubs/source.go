package eventhubs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	leaseTerm  = 10 * time.Second
	storeLimit = 5 * time.Second
	// roundsPerListing is how often the hub is asked for its partitions, which can grow in number.
	roundsPerListing = 15
)

// Source returns one that reads an event hub. Beside a connection string, login may be nil.
func Source(keys settings.EventHubsInput, login azure.Login) driver.Source {
	return newSource(keys, login, leaseTerm)
}

func newSource(keys settings.EventHubsInput, login azure.Login, term time.Duration) driver.Source {
	keys = keys.WithDefaults()
	return subscribe.New(&consumer{keys: keys, login: login, term: term}, keys.Reconnect, "sb://"+azure.Host(keys.Azure)+"/"+keys.Topic)
}

type consumer struct {
	keys  settings.EventHubsInput
	login azure.Login
	term  time.Duration

	host     *driver.Host
	hub      *hub
	owner    string
	failures *host.LogSummary
	// awaited says that the hub did not exist when the source looked.
	awaited bool
}

// ownerOf is the key of what a source calls itself in leases, which outlives a reload.
type ownerOf string

func (c *consumer) Open(h *driver.Host) (err error) {
	c.host, c.owner = h, host.Shared(h.Relay, ownerOf(h.Name), rand.Text)
	c.failures = h.Warnings("a checkpoint was not stored, so events may come again", "mend the store of the checkpoints", time.Minute)
	c.hub, err = openHub(c.keys.Azure, c.keys.Topic, c.login)
	return err
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	client, err := c.hub.consumer(c.keys.Group)
	if err != nil {
		return err
	}
	defer client.close()
	_, err = client.partitions(ctx)
	return err
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	client, err := c.hub.consumer(c.keys.Group)
	if err != nil {
		return err
	}
	defer client.close()
	m := &member{consumer: c, client: client, session: s, stopping: ctx, readers: map[string]*reader{}, leases: leases{
		store: c.host.Store(c.keys.StateStore), owner: c.owner, term: c.term, held: map[string]time.Time{},
		prefix: strings.Join([]string{"eventhubs", c.hub.Host, c.hub.name, c.keys.Group, ""}, ":"),
	}}
	var connection context.Context
	connection, m.fail = context.WithCancelCause(ctx)
	m.fail(m.run(connection))
	for _, r := range m.readers {
		<-r.ended
	}
	if ctx.Err() == nil {
		return errors.New(driver.Explain(context.Cause(connection)))
	}
	last, cancel := context.WithTimeout(context.Background(), storeLimit)
	defer cancel()
	m.leases.release(last)
	return nil
}

// A member reads its share of the partitions over one connection.
type member struct {
	*consumer
	client   client
	session  *subscribe.Session
	stopping context.Context
	// fail ends the connection.
	fail    context.CancelCauseFunc
	leases  leases
	readers map[string]*reader
	origin  *origin // nil until it is loaded, and with start: earliest
}

func (m *member) run(ctx context.Context) (err error) {
	var partitions []string
	for round := 0; ; round++ {
		if round%roundsPerListing == 0 {
			if partitions, err = m.client.partitions(ctx); err != nil {
				m.awaited = m.awaited || azure.Is(err, "notfound", "not-found")
				return err
			}
		}
		call, cancel := context.WithTimeout(ctx, storeLimit)
		err := m.leases.balance(call, partitions)
		cancel()
		m.dismiss()
		if err == nil && m.origin == nil && m.keys.Start != "earliest" {
			m.origin, err = m.loadOrigin(ctx, partitions)
		}
		if err == nil {
			err = m.recruit(ctx)
		}
		if ctx.Err() == nil && err != nil {
			m.session.Trouble(fmt.Errorf("state store: %w", err))
		} else if ctx.Err() == nil {
			m.session.Connected()
		}
		if err := backoff.Sleep(ctx, m.leases.round()); err != nil {
			return err
		}
	}
}

// dismiss stops the readers whose leases are lost, and forgets those that have ended.
func (m *member) dismiss() {
	for partition, r := range m.readers {
		if _, held := m.leases.held[partition]; !held {
			r.stop()
		}
		select {
		case <-r.ended:
			delete(m.readers, partition)
		default:
		}
	}
}

// recruit starts a reader for each lease that lacks one, and returns an error of the store.
func (m *member) recruit(ctx context.Context) (failure error) {
	var (
		starting sync.WaitGroup
		mu       sync.Mutex
	)
	mu.Lock()
	for partition, from := range m.leases.held {
		if m.readers[partition] != nil || time.Now().Before(from) {
			continue
		}
		starting.Go(func() {
			r, err := m.start(ctx, partition)
			mu.Lock()
			defer mu.Unlock()
			failure = cmp.Or(failure, err)
			if err == nil {
				m.readers[partition] = r
			}
		})
	}
	mu.Unlock()
	starting.Wait()
	return failure
}

// start stores where a partition begins before it reads an event.
func (m *member) start(ctx context.Context, partition string) (*reader, error) {
	r := &reader{member: m, partition: partition, checkpoint: checkpoint{store: m.leases.store, key: m.leases.prefix + partition}}
	call, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	// The extent must be newer than the checkpoint, which an earlier owner may still be moving.
	before, _, err := r.checkpoint.load(call)
	if err != nil {
		return nil, err
	}
	e, err := m.client.extent(ctx, partition)
	if err != nil {
		m.fail(err)
		return nil, err
	}
	call, cancel = context.WithTimeout(ctx, storeLimit)
	defer cancel()
	if err := r.checkpoint.claim(call, m.owner, func(old record) int64 { return m.position(partition, old, e, before.Sequence > e.last) }); err != nil {
		return nil, err
	}
	if r.link, err = m.client.open(partition, r.checkpoint.record, e); err != nil {
		m.fail(err)
		return nil, err
	}
	r.start(ctx)
	return r, nil
}

// position returns the sequence number after which to read.
func (m *member) position(partition string, old record, e extent, pastEnd bool) int64 {
	switch {
	case old.Version == 0:
		return m.origin.start(partition, e)
	case pastEnd && old.Sequence != beginning:
		m.host.Log.Warn("the checkpoint is past the end, as in a hub that was made anew, so the partition is read from its start", "partition", partition,
			"help", "unless you made the hub anew, check that the source names the right one")
		return beginning
	case old.Sequence != beginning && old.Sequence+1 < e.first:
		m.host.Log.Warn("events expired before they were read", "partition", partition, "count", e.first-old.Sequence-1,
			"help", "lengthen the hub's retention")
	}
	return old.Sequence
}
