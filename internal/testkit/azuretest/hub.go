package azuretest

import (
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

// enqueuedAt is the time at which the server says that it got any message.
var enqueuedAt = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// A Hub is an event hub.
type Hub struct {
	name       string
	groups     []string
	partitions []*partition
	turn       int
}

type partition struct{ events []*amqp.Message }

// AddHub adds one with the consumer group $Default, and any others.
func (s *Server) AddHub(name string, partitions int, groups ...string) *Hub {
	h := &Hub{name: name, groups: append(groups, "$Default")}
	for range partitions {
		h.AddPartition()
	}
	s.Do(func() { s.hubs[name] = h })
	return h
}

// AddPartition adds an empty one.
func (h *Hub) AddPartition() { h.partitions = append(h.partitions, new(partition)) }

// Add appends a batch to the partition of its key, or else to the next in turn.
func (h *Hub) Add(batch ...*amqp.Message) {
	index := h.turn
	if key, ok := batch[0].Annotations["x-opt-partition-key"].(string); ok {
		index = int(crc32.ChecksumIEEE([]byte(key)) >> 1)
	} else {
		h.turn++
	}
	p := h.partitions[index%len(h.partitions)]
	for _, m := range batch {
		event, n := *m, len(p.events)
		event.Annotations = amqp.Annotations{"x-opt-sequence-number": int64(n), "x-opt-offset": strconv.Itoa(100 * n), "x-opt-enqueued-time": enqueuedAt}
		maps.Copy(event.Annotations, m.Annotations)
		p.events = append(p.events, &event)
	}
}

// Events returns those of each partition in turn.
func (h *Hub) Events() (events []*amqp.Message) {
	for _, p := range h.partitions {
		events = append(events, p.events...)
	}
	return events
}

// attach takes an address of the form HUB/ConsumerGroups/GROUP/Partitions/N.
func (h *Hub) attach(s *Server, l *link) {
	parts := strings.Split(l.address, "/")
	index, _ := strconv.Atoi(parts[4])
	selector, _ := l.filter()
	after, _ := strconv.ParseInt(strings.Split(as[string](selector), "'")[1], 10, 64)
	l.epoch, _ = as[map[string]any](l.attach.at(13))["com.microsoft:epoch"].(int64)
	rival := s.find(func(other *link) bool { return other != l && other.address == l.address })
	switch {
	case !slices.Contains(h.groups, parts[2]):
		s.refuse(l, "amqp:not-found", "no consumer group "+parts[2])
	case after >= int64(len(h.partitions[index].events)):
		s.refuse(l, "com.microsoft:argument-error", "the position is past the end")
	case rival != nil && rival.epoch > l.epoch:
		s.refuse(l, "amqp:link:stolen", "a reader has a higher epoch")
	default:
		if rival != nil && l.epoch > 0 {
			s.detach(rival, fault("amqp:link:stolen", "a reader has a higher epoch"))
		}
		l.partition, l.next = h.partitions[index], after+1
		l.accept()
	}
}

func (p *partition) feed(l *link) {
	for ; l.hasCredit() && l.next < int64(len(p.events)); l.next++ {
		l.deliver(p.events[l.next], []byte{0}, true)
	}
}

func (h *Hub) respond(request *amqp.Message) (status int32, body any) {
	if id, ok := request.ApplicationProperties["partition"].(string); ok {
		index, _ := strconv.Atoi(id)
		last := int64(len(h.partitions[index].events)) - 1
		return 200, map[string]any{
			"name": h.name, "partition": id, "begin_sequence_number": min(last, 0), "last_enqueued_sequence_number": last,
			"last_enqueued_offset": strconv.FormatInt(100*last, 10), "last_enqueued_time_utc": enqueuedAt, "is_partition_empty": last < 0,
		}
	}
	var ids []string
	for i := range h.partitions {
		ids = append(ids, strconv.Itoa(i))
	}
	return 200, map[string]any{"name": h.name, "created_at": enqueuedAt, "partition_ids": ids, "georeplication_factor": int64(1)}
}
