package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
)

const (
	commitEvery = time.Second
	commitLimit = 5 * time.Second
)

// positions are the next offsets to read, by topic and partition.
type positions map[string]map[int32]kgo.EpochOffset

func (ps positions) set(id partitionID, at kgo.EpochOffset) {
	if ps[id.topic] == nil {
		ps[id.topic] = map[int32]kgo.EpochOffset{}
	}
	ps[id.topic][id.number] = at
}

func (m *member) keepCommitting(ctx context.Context) {
	for backoff.Sleep(ctx, commitEvery) == nil {
		if err := m.commit(ctx); ctx.Err() == nil && !rebalancing(err) {
			m.report(err)
		}
	}
}

// commitLast outwaits a rebalance, since no commit will follow.
func (m *member) commitLast(ctx context.Context) error {
	for {
		if err := m.commit(ctx); !rebalancing(err) || backoff.Sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

func rebalancing(err error) bool {
	return errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration)
}

func (m *member) report(err error) {
	if err != nil {
		m.warnings.Log("error", err.Error())
	}
}

// commit stores the positions that have moved.
func (m *member) commit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, commitLimit)
	defer cancel()
	m.committing.Lock()
	defer m.committing.Unlock()
	m.mu.Lock()
	owned := maps.Clone(m.partitions)
	m.mu.Unlock()
	moved := positions{}
	for id, p := range owned {
		if at := p.position(); at != p.committed {
			moved.set(id, at)
		}
	}
	if err := m.store(ctx, moved); err != nil {
		return err
	}
	for topic, numbers := range moved {
		for n, at := range numbers {
			owned[partitionID{topic, n}].committed = at
		}
	}
	return nil
}

func (m *member) store(ctx context.Context, ps positions) (failure error) {
	m.client.CommitOffsetsSync(kgo.PreCommitFnContext(ctx, m.noteMissing), ps, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		failure = err
		if err != nil {
			return
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	})
	if failure != nil {
		return fmt.Errorf("committing offsets: %w", failure)
	}
	return nil
}
