package jetstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// ownerMark is the key, in a consumer's metadata, of the name of its relay.
const ownerMark = "hikyaku.relay"

var errTaken = errors.New("set durable to a name of its own, or to this name to divide the messages between the two")

// A bookmark is where a consumer begins if the server has lost it. It outlives connections and reloads.
type bookmark struct {
	// next is the first sequence that is not known to be final, or 0 before the first connection.
	next uint64
	// created is when the server made the last consumer.
	created time.Time
}

type bookmarkOf struct{ source, stream string }

// declare creates the consumer, or updates what the spec says of it and leaves the rest.
func (c *consumer) declare(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	s := &c.settings
	existing, err := js.Consumer(ctx, s.Stream, c.durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return js.CreateConsumer(ctx, s.Stream, c.configure(c.origin(ctx, js))) // it fails if another relay was first
	}
	if err != nil {
		return nil, err
	}
	config := existing.CachedInfo().Config
	owner := config.Metadata[ownerMark]
	if owner != "" && owner != c.relay && s.Durable == "" {
		return nil, fmt.Errorf("it belongs to the relay %q; %w", owner, errTaken)
	}
	fits := config.AckPolicy == jetstream.AckExplicitPolicy && config.AckWait == s.AckWait && config.MaxAckPending == s.Prefetch &&
		config.FilterSubject == s.Subject && config.FilterSubjects == nil
	if fits && owner != "" {
		return existing, nil
	}
	updating, cancel := context.WithTimeout(ctx, closeLimit)
	defer cancel()
	updated, err := js.UpdateConsumer(updating, s.Stream, c.configure(config))
	if err != nil && fits { // a relay need not be allowed to mark a consumer that was made for it
		return existing, nil
	}
	return updated, err
}

// configure returns config with what the spec says, and with a mark if it has none.
func (c *consumer) configure(config jetstream.ConsumerConfig) jetstream.ConsumerConfig {
	s := &c.settings
	config.AckPolicy = jetstream.AckExplicitPolicy
	config.AckWait = s.AckWait
	config.MaxAckPending = s.Prefetch
	config.FilterSubject, config.FilterSubjects = s.Subject, nil
	metadata := map[string]string{ownerMark: c.relay}
	maps.Copy(metadata, config.Metadata)
	config.Metadata = metadata
	return config
}

// origin returns the start of a new consumer. The key start applies only to the first.
func (c *consumer) origin(ctx context.Context, js jetstream.JetStream) jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{Durable: c.durable, DeliverPolicy: starts[c.settings.Start]}
	if c.bookmark.next == 0 {
		return config
	}
	config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
	config.OptStartSeq = c.bookmark.next
	if stream, err := js.Stream(ctx, c.settings.Stream); err == nil && stream.CachedInfo().Created.After(c.bookmark.created) {
		config.OptStartSeq = 1 // the stream was made anew
	}
	return config
}
