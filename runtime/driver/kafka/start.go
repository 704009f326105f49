package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The offsets that stand for the two ends of a partition.
const (
	latest   = -1
	earliest = -2
)

// missingMark and the name of a topic make a word in the metadata of a commit.
const missingMark = "missing:"

type assignment = map[string]map[int32]kgo.Offset

// begin decides where "latest" is, for the partitions in which the group has no position.
//
// When the group first reads a topic, the end of every partition is committed,
// whichever member has it. So a partition with no position, in a topic that has
// some, was added since, and is read from its first record.
func (m *member) begin(ctx context.Context, offsets assignment) (assignment, error) {
	for topic, numbers := range offsets {
		var unplaced []int32
		for n, offset := range numbers {
			if offset.EpochOffset().Offset == latest {
				unplaced = append(unplaced, n)
			}
		}
		if unplaced == nil {
			continue
		}
		starts, err := m.starts(ctx, topic)
		if err != nil {
			return nil, fmt.Errorf("finding where %s begins: %w", topic, err)
		}
		for _, n := range unplaced {
			numbers[n] = kgo.NewOffset().AtStart()
			if at, ok := starts[n]; ok {
				numbers[n] = kgo.NewOffset().At(at.Offset)
			}
		}
	}
	m.ready()
	return offsets, nil
}

// starts returns the group's positions in a topic. If it has none, it commits them first.
func (m *member) starts(ctx context.Context, topic string) (map[int32]kgo.EpochOffset, error) {
	partitions, err := m.partitionsOf(ctx, topic)
	if err != nil {
		return nil, err
	}
	awaited, err := m.awaited(ctx, topic)
	if err != nil {
		return nil, err
	}
	side := int64(latest)
	if awaited { // all of it is newer than the group
		side = earliest
	}
	// The ends come first. Any position that another member commits meanwhile then wins.
	ends, err := m.ends(ctx, topic, partitions, side)
	if err != nil {
		return nil, err
	}
	committed, err := m.committed(ctx, topic, partitions)
	if err != nil || len(committed) > 0 {
		return committed, err
	}
	return ends, m.store(ctx, positions{topic: ends})
}

// awaited reports whether this process has seen the topic missing, or a commit of the group says that an earlier one did.
func (m *member) awaited(ctx context.Context, topic string) (bool, error) {
	_ = m.inspect(ctx, m.client) // it notes the missing topics, for the commit that follows
	if _, ok := m.missing.Load(topic); ok || len(m.settings.Topics) == 1 {
		return ok, nil
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = m.settings.Group
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return false, err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.Metadata != nil && slices.Contains(strings.Fields(*p.Metadata), missingMark+topic) {
				return true, nil
			}
		}
	}
	return false, kerr.ErrorForCode(response.ErrorCode)
}

// noteMissing lists the missing topics in the metadata of a commit. They can have no position of their own.
func (m *member) noteMissing(request *kmsg.OffsetCommitRequest) error {
	var marks []string
	for topic := range m.missing.Range {
		marks = append(marks, missingMark+topic.(string))
	}
	if marks == nil {
		return nil
	}
	metadata := strings.Join(marks, " ")
	for _, t := range request.Topics {
		for i := range t.Partitions {
			t.Partitions[i].Metadata = &metadata
		}
	}
	return nil
}

func (m *member) partitionsOf(ctx context.Context, topic string) (partitions []int32, _ error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return nil, err
		}
		for _, p := range t.Partitions {
			partitions = append(partitions, p.Partition)
		}
	}
	return partitions, nil
}

// ends looks up one end of each partition.
func (m *member) ends(ctx context.Context, topic string, partitions []int32, side int64) (map[int32]kgo.EpochOffset, error) {
	const readCommitted = 1
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for _, n := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = n, side
		asked.Partitions = append(asked.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	request.Topics = []kmsg.ListOffsetsRequestTopic{asked}
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	ends := map[int32]kgo.EpochOffset{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d: %w", p.Partition, err)
			}
			ends[p.Partition] = kgo.EpochOffset{Epoch: -1, Offset: p.Offset}
		}
	}
	return ends, nil
}

// committed returns the positions that the group has in a topic.
func (m *member) committed(ctx context.Context, topic string, partitions []int32) (map[int32]kgo.EpochOffset, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = m.settings.Group
	request.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: partitions}}
	response, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return nil, err
	}
	failure, found := kerr.ErrorForCode(response.ErrorCode), map[int32]kgo.EpochOffset{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
			if p.Offset >= 0 {
				found[p.Partition] = kgo.EpochOffset{Epoch: -1, Offset: p.Offset}
			}
		}
	}
	return found, failure
}
