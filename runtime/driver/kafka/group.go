package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
)

const (
	maxUncommitted = 1_000_000
	// handoverGrace is how long the records in hand may take to finish when their partition is revoked.
	handoverGrace = 3 * time.Second
)

// A member is one client's part in a consumer group.
type member struct {
	*consumer
	client   *kgo.Client
	session  *subscribe.Session
	reading  context.Context
	stop     context.CancelCauseFunc // ends reading
	probeDue probeSignal
	joined   atomic.Bool

	// committing is held through a commit, so that none lands after its partition has gone to another member.
	committing sync.Mutex
	mu         sync.Mutex
	partitions map[partitionID]*partition
}

type partitionID struct {
	topic  string
	number int32
}

// A partition lasts from its assignment until it is revoked. Outcomes that come later reach nothing that is committed.
type partition struct {
	name    string
	session *subscribe.Session
	lease   *subscribe.Lease
	order   subscribe.Order[kgo.EpochOffset]

	mu        sync.Mutex
	next      kgo.EpochOffset // all before it is final
	committed kgo.EpochOffset // guarded by member.committing
}

func (p *partition) advance(next kgo.EpochOffset) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next = next
}

func (p *partition) position() kgo.EpochOffset {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.next
}

// awaitStragglers waits while too many records follow an unfinished one, since each keeps its place in memory.
func (p *partition) awaitStragglers() {
	for p.order.Len() >= maxUncommitted {
		if backoff.Sleep(p.lease.Reading, 50*time.Millisecond) != nil {
			return
		}
	}
}

func (m *member) options() []kgo.Opt {
	start := kgo.NewOffset().AtEnd()
	if m.settings.Start == "earliest" {
		start = kgo.NewOffset().AtStart()
	}
	return []kgo.Opt{
		kgo.ConsumerGroup(m.settings.Group),
		kgo.ConsumeTopics(m.settings.Topics...),
		// A group takes the first that all of its members know, and theirs may be other programs.
		kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.StickyBalancer(), kgo.RangeBalancer(), kgo.RoundRobinBalancer()),
		kgo.MetadataMaxAge(10 * time.Second), // which is how it learns of new partitions and topics
		kgo.KeepControlRecords(),
		kgo.SessionTimeout(15 * time.Second),
		kgo.HeartbeatInterval(time.Second),
		kgo.ConsumeStartOffset(start),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxBytes(4 << 20),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(m.assigned),
		kgo.OnPartitionsRevoked(m.revoked),
		kgo.OnPartitionsLost(m.lost),
		kgo.AdjustFetchOffsetsFn(m.begin),
		kgo.WithHooks(m.probeDue, m),
	}
}

// OnNewClient implements [kgo.HookNewClient], which runs before the group is joined.
func (m *member) OnNewClient(client *kgo.Client) { m.client = client }

// OnGroupManageError implements [kgo.HookGroupManageError]. The client then joins again.
func (m *member) OnGroupManageError(err error) {
	m.joined.Store(false)
	if refused(err) {
		m.stop(err)
	} else if m.reading.Err() == nil {
		m.session.Trouble(err)
	}
}

func (m *member) assigned(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, numbers := range topics {
		for _, n := range numbers {
			m.partitions[partitionID{topic, n}] = &partition{name: fmt.Sprintf("%s/%d", topic, n), session: m.session, lease: m.session.NewLease(m.reading)}
		}
	}
	if len(topics) == 0 { // and so no call of begin follows
		m.ready()
	}
}

func (m *member) ready() {
	if !m.joined.Swap(true) {
		m.probeDue.Ring()
	}
}

// revoked returns only when no record of these partitions can still be sent, since the next owner then begins.
func (m *member) revoked(ctx context.Context, _ *kgo.Client, topics map[string][]int32) {
	if len(topics) > 0 {
		endLeases(m.leases(among(topics)), handoverGrace)
		m.report(m.commit(ctx))
		m.forget(topics)
	}
}

func (m *member) lost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	leases := m.leases(among(topics))
	m.forget(topics)
	endLeases(leases, 0)
}

// leases returns those of the partitions that match.
func (m *member) leases(match func(partitionID) bool) (leases []*subscribe.Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, p := range m.partitions {
		if match(id) {
			leases = append(leases, p.lease)
		}
	}
	return leases
}

func among(topics map[string][]int32) func(partitionID) bool {
	return func(id partitionID) bool { return slices.Contains(topics[id.topic], id.number) }
}

func endLeases(leases []*subscribe.Lease, grace time.Duration) {
	var ending sync.WaitGroup
	for _, l := range leases {
		ending.Go(func() { l.Yield(grace) })
	}
	ending.Wait()
}

func (m *member) forget(topics map[string][]int32) {
	m.committing.Lock()
	defer m.committing.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	for topic, numbers := range topics {
		for _, n := range numbers {
			delete(m.partitions, partitionID{topic, n})
		}
	}
}
