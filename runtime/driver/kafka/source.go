package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Subscribe returns a source that reads topics as a member of a consumer group.
func Subscribe(s settings.KafkaInput) driver.Source {
	s = s.WithDefaults()
	if s.Topic != "" {
		s.Topics = []string{s.Topic}
	}
	return subscribe.New(&consumer{settings: s}, s.Reconnect, strings.Join(s.Brokers, ","))
}

type consumer struct {
	settings settings.KafkaInput
	options  []kgo.Opt
	warnings *host.LogSummary
	missing  sync.Map // the names of topics that did not exist when it looked
}

func (c *consumer) Open(h *driver.Host) (err error) {
	for _, topic := range c.settings.Topics {
		if err := brokername.Topic(topic); err != nil {
			return fmt.Errorf("topic %w", err)
		}
	}
	c.warnings = h.Warnings("the consumer group had a fault, so some messages may come late or again",
		"if this goes on, check the brokers and the group", 10*time.Second)
	c.options, err = options(h, &c.settings.Kafka)
	return err
}

func (c *consumer) Probe(ctx context.Context, _ string) error {
	client, err := kgo.NewClient(c.options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return c.inspect(ctx, client)
}

// inspect returns what keeps client from reading all of the topics.
func (c *consumer) inspect(ctx context.Context, client *kgo.Client) error {
	if err := ping(ctx, client); err != nil {
		return err
	}
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range c.settings.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	var failure error
	for _, t := range response.Topics {
		err := kerr.ErrorForCode(t.ErrorCode)
		if err == nil || t.Topic == nil {
			continue
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			c.missing.Store(*t.Topic, true)
		}
		failure = cmp.Or(failure, fmt.Errorf("topic %s: %w", *t.Topic, err))
	}
	return failure
}

// Consume lasts through outages, which the client mends without leaving its
// group. Only a refusal ends it early.
func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m := &member{consumer: c, session: s, reading: reading, stop: stop, probeDue: probeSignal{host.NewBell()}, partitions: map[partitionID]*partition{}}
	life, kill := context.WithCancel(context.Background())
	defer kill()
	client, err := kgo.NewClient(slices.Concat(c.options, m.options(), []kgo.Opt{kgo.WithContext(life)})...)
	if err != nil {
		return err
	}
	var helpers sync.WaitGroup
	committing, stopCommitting := context.WithCancel(life)
	helpers.Go(func() { m.watch() })
	helpers.Go(func() { m.keepCommitting(committing) })
	m.read()
	if ctx.Err() != nil {
		s.Wait()
	} else {
		endLeases(m.leases(func(partitionID) bool { return true }), handoverGrace)
	}
	limit := time.AfterFunc(commitLimit, kill)
	defer limit.Stop()
	err = m.commitLast(life)
	stopCommitting()
	helpers.Wait()
	client.CloseAllowingRebalance()
	if ctx.Err() == nil {
		return context.Cause(reading)
	}
	return err
}

// watch keeps the source's health up to date.
func (m *member) watch() {
	for failures := 0; ; {
		probeDue, pause := m.probeDue.Bell, 15*time.Second
		switch err := m.inspect(m.reading, m.client); {
		case m.reading.Err() != nil:
			return
		case refused(err):
			m.stop(err)
		case err != nil:
			m.session.Trouble(err)
			failures++
			probeDue, pause = nil, m.session.Delay(failures)
		default:
			failures = 0
			if m.joined.Load() {
				m.session.Connected()
			}
		}
		select {
		case <-probeDue:
		case <-time.After(pause):
		case <-m.reading.Done():
			return
		}
	}
}

func (m *member) fault(topic string, partition int32, err error) {
	switch {
	case m.reading.Err() != nil:
	case refused(err):
		m.stop(err)
	case topic != "":
		m.warnings.Log("topic", topic, "partition", partition, "error", err.Error())
	}
}
