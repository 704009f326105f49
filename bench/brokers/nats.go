package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

type natsBroker struct {
	dir    string
	server *server.Server
	js     jetstream.JetStream
}

func (b *natsBroker) start(ctx context.Context, events [][]byte) (_ string, err error) {
	if b.dir, err = os.MkdirTemp("", "race-"); err != nil {
		return "", err
	}
	b.server, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: b.dir})
	if err != nil {
		return "", err
	}
	b.server.Start()
	if !b.server.ReadyForConnections(30 * time.Second) {
		return "", errors.New("the NATS server did not start")
	}
	conn, err := nats.Connect(b.server.ClientURL(), nats.NoReconnect())
	if err != nil {
		return "", err
	}
	if b.js, err = jetstream.New(conn); err != nil {
		return "", err
	}
	for _, name := range []string{"events", "results"} {
		if _, err := b.js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.MemoryStorage}); err != nil {
			return "", err
		}
	}
	for _, event := range events {
		if _, err := b.js.PublishAsync("events", event, jetstream.WithStallWait(time.Minute)); err != nil {
			return "", err
		}
	}
	select {
	case <-b.js.PublishAsyncComplete():
	case <-ctx.Done():
	}
	return b.server.ClientURL(), ctx.Err()
}

func (b *natsBroker) acknowledged(ctx context.Context) int {
	consumer, err := b.js.Consumer(ctx, "events", "race")
	if err != nil {
		return 0
	}
	return int(consumer.CachedInfo().AckFloor.Stream)
}

func (b *natsBroker) results(ctx context.Context) ([]string, error) {
	consumer, err := b.js.CreateConsumer(ctx, "results", jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return nil, err
	}
	defer messages.Stop()
	results := make([]string, consumer.CachedInfo().NumPending)
	for i := range results {
		msg, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return nil, err
		}
		results[i] = string(msg.Data())
	}
	return results, nil
}

func (b *natsBroker) stop() {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
	_ = os.RemoveAll(b.dir) // the streams were in memory
}
