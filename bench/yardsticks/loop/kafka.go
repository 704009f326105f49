package main

import (
	"context"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"yardsticks/internal/job"
)

func kafkaLoop(ctx context.Context, broker string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumerGroup("race"), kgo.ConsumeTopics("events"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(4<<20), kgo.BlockRebalanceOnPoll(),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.CloseAllowingRebalance()
	contentType := kgo.RecordHeader{Key: "content-type", Value: []byte("application/json")}
	var results []*kgo.Record
	var buf []byte
	for {
		fetches := client.PollRecords(ctx, prefetch)
		if ctx.Err() != nil {
			return client.CommitMarkedOffsets(context.Background())
		}
		if err := fetches.Err(); err != nil {
			return err
		}
		records := fetches.Records()
		results, buf = results[:0], buf[:0]
		for _, r := range records {
			start := len(buf)
			if buf, err = job.Process(buf, r.Value); err != nil {
				return err
			}
			if end := len(buf); end > start {
				buf = strconv.AppendInt(append(append(buf, r.Topic...), '-'), int64(r.Partition), 10)
				buf = strconv.AppendInt(append(buf, '-'), r.Offset, 10)
				results = append(results, &kgo.Record{Topic: "results", Value: buf[start:end],
					Headers: []kgo.RecordHeader{{Key: "Idempotency-Key", Value: buf[end:]}, contentType}})
			}
		}
		if err := client.ProduceSync(context.Background(), results...).FirstErr(); err != nil {
			return err
		}
		client.MarkCommitRecords(records...)
		client.AllowRebalance()
	}
}
