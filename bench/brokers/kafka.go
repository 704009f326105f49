package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type kafkaBroker struct {
	cluster *kfake.Cluster
	client  *kgo.Client
}

func (b *kafkaBroker) start(ctx context.Context, events [][]byte) (_ string, err error) {
	if b.cluster, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "events", "results")); err != nil {
		return "", err
	}
	address := b.cluster.ListenAddrs()[0]
	if b.client, err = kgo.NewClient(kgo.SeedBrokers(address), kgo.ProducerBatchCompression(kgo.NoCompression())); err != nil {
		return "", err
	}
	records := make([]*kgo.Record, len(events))
	for i, event := range events {
		records[i] = &kgo.Record{Topic: "events", Value: event}
	}
	return address, b.client.ProduceSync(ctx, records...).FirstErr()
}

func (b *kafkaBroker) acknowledged(ctx context.Context) (n int) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = "race"
	response, err := request.RequestWith(ctx, b.client)
	if err != nil {
		return 0
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			n += int(max(p.Offset, 0))
		}
	}
	return n
}

func (b *kafkaBroker) results(ctx context.Context) (results []string, _ error) {
	total := 0
	for _, p := range b.cluster.PartitionInfos("results") {
		total += int(p.HighWatermark)
	}
	b.client.AddConsumeTopics("results")
	for len(results) < total {
		fetches := b.client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		fetches.EachRecord(func(r *kgo.Record) { results = append(results, string(r.Value)) })
	}
	return results, nil
}

func (b *kafkaBroker) stop() {
	if b.client != nil {
		b.client.Close()
	}
	if b.cluster != nil {
		b.cluster.Close()
	}
}
