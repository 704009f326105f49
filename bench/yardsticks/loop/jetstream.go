package main

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"yardsticks/internal/job"
)

// A flight is an event whose result has been published.
type flight struct {
	event  jetstream.Msg
	stored jetstream.PubAckFuture
}

func jetstreamLoop(ctx context.Context, url string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	consumer, err := js.CreateConsumer(ctx, "events",
		jetstream.ConsumerConfig{Durable: "race", AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: prefetch})
	if err != nil {
		return err
	}
	flights, failures := make(chan flight, prefetch), make(chan error, 1)
	pulling, err := consumer.Consume(func(event jetstream.Msg) {
		if err := publish(js, event, flights); err != nil {
			failures <- err
		}
	}, jetstream.PullMaxMessages(prefetch))
	if err != nil {
		return err
	}
	defer pulling.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return conn.Flush()
		case err = <-failures:
		case f := <-flights:
			select {
			case <-f.stored.Ok():
				err = f.event.Ack()
			case err = <-f.stored.Err():
			}
		}
	}
	return err
}

func publish(js jetstream.JetStream, event jetstream.Msg, flights chan<- flight) error {
	result, err := job.Process(make([]byte, 0, 256), event.Data())
	if err != nil {
		return err
	}
	if len(result) == 0 {
		return event.Ack()
	}
	meta, err := event.Metadata()
	if err != nil {
		return err
	}
	stored, err := js.PublishMsgAsync(&nats.Msg{Subject: "results", Data: result, Header: nats.Header{
		jetstream.MsgIDHeader: {meta.Stream + "-" + strconv.FormatUint(meta.Sequence.Stream, 10)},
		"Content-Type":        {"application/json"},
	}})
	if err == nil {
		flights <- flight{event, stored}
	}
	return err
}
