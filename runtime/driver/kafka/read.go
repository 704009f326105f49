package kafka

import (
	"bytes"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
)

// maxBorrowedBytes is how much may be read after a record, before one that is still unfinished lets go of its fetch.
const maxBorrowedBytes = 8 << 20

// An entry is a record's place in its partition.
type entry struct {
	// record is kept until the entry is settled, to be offered again if it fails.
	record    atomic.Pointer[kgo.Record]
	partition *partition
	place     subscribe.Place[kgo.EpochOffset]
}

// Settle hears the first outcome of the record.
func (e *entry) Settle(final bool) {
	record, p := e.record.Swap(nil), e.partition
	if final || p.lease.Reading.Err() != nil {
		e.end(final)
		return
	}
	p.session.RetryOnFailure(p.lease.Reading, incoming(record, p.name), subscribe.SettleFunc(e.end)).Settle(false)
}

func (e *entry) end(final bool) {
	if final {
		e.partition.order.Finish(&e.place, e.partition.advance)
	}
	e.partition.lease.Leave()
}

// ownRecord replaces the record of an unsettled entry with a copy.
func (e *entry) ownRecord() {
	borrowed := e.record.Load()
	if borrowed == nil {
		return
	}
	own := *borrowed
	own.Key, own.Value, own.Headers = bytes.Clone(own.Key), bytes.Clone(own.Value), slices.Clone(own.Headers)
	for i, h := range own.Headers {
		own.Headers[i].Value = bytes.Clone(h.Value)
	}
	e.record.CompareAndSwap(borrowed, &own)
}

// A run is consecutive records of one partition.
type run struct {
	entries []entry
	bytes   int
}

// read hands records over until m.reading ends. The client's heartbeats go on while it waits for room.
func (m *member) read() {
	batch, describer := m.session.NewBatch(), new(describer)
	var borrowing []run
	borrowed := 0
	for m.reading.Err() == nil {
		fetches := m.client.PollRecords(m.reading, m.settings.Prefetch)
		runs := m.track(fetches)
		m.client.AllowRebalance()
		fetches.EachError(m.fault)
		for _, r := range runs {
			m.hand(r.entries, batch, describer)
			borrowing, borrowed = append(borrowing, r), borrowed+r.bytes
		}
		for borrowed > maxBorrowedBytes {
			for i := range borrowing[0].entries {
				borrowing[0].entries[i].ownRecord()
			}
			borrowed -= borrowing[0].bytes
			borrowing[0], borrowing = run{}, borrowing[1:]
		}
		for _, r := range runs {
			r.entries[0].partition.awaitStragglers()
		}
		// On one core, a backlog would otherwise fill the buffer before anything is sent.
		runtime.Gosched()
	}
}

// track gives each record its entry. Rebalances are held off until it returns,
// so no record of an earlier assignment can move the position of a later one.
func (m *member) track(fetches kgo.Fetches) (runs []run) {
	const recordOverhead = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		p := m.partitions[partitionID{f.Topic, f.Partition}]
		if p == nil {
			return
		}
		for records := range slices.Chunk(f.Records, subscribe.MaxBatch) {
			r := run{entries: make([]entry, len(records))}
			for i, record := range records {
				e := &r.entries[i]
				e.partition = p
				e.record.Store(record)
				p.order.AddAt(&e.place, kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1})
				r.bytes += size(record) + recordOverhead
			}
			runs = append(runs, r)
		}
	})
	return runs
}

// hand submits the entries of one run. It leaves them unfinished if their partition has been given up.
func (m *member) hand(entries []entry, batch *subscribe.Batch, d *describer) {
	p := entries[0].partition
	reading := p.lease.Reading
	if m.session.AwaitFailing(reading) != nil {
		return
	}
	for i := range entries {
		e := &entries[i]
		if !p.lease.Enter() {
			break
		}
		switch record := e.record.Load(); {
		case record.Attrs.IsControl(): // a transaction's marker is no message, but the position must pass it
			e.Settle(true)
		case len(record.Value) <= m.session.Limit():
			d.describe(batch.Add(record.Value, e), record, p.name)
		case m.session.Submit(reading, incoming(record, p.name), e) != nil: // which dead-letters it
			e.Settle(false)
		}
	}
	for _, unsent := range batch.Submit(reading) {
		unsent.Settle(false)
	}
}
