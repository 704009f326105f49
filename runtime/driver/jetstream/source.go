// Package jetstream connects a relay to NATS streams.
//
// A source acknowledges each message once it is final, and until then keeps
// telling the server that it is in progress. A destination's Send returns when
// the stream has stored the message.
package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const minAckWait = 100 * time.Millisecond

var starts = map[string]jetstream.DeliverPolicy{
	"new": jetstream.DeliverNewPolicy, "all": jetstream.DeliverAllPolicy, "last": jetstream.DeliverLastPolicy,
}

// Subscribe returns a source that reads a stream through a durable pull consumer.
func Subscribe(s settings.JetStreamInput) driver.Source {
	s = s.WithDefaults()
	return subscribe.New(&consumer{settings: s}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	settings settings.JetStreamInput
	durable  string
	relay    string
	dialer   natsconn.Dialer
	bookmark *bookmark
}

func (c *consumer) Open(h *driver.Host) (err error) {
	if c.settings.AckWait < minAckWait {
		return fmt.Errorf("ack_wait must be at least %v", minAckWait)
	}
	if err := brokername.Stream(c.settings.Stream); err != nil {
		return fmt.Errorf("stream %w", err)
	}
	c.durable = brokername.Durable(cmp.Or(c.settings.Durable, h.Name))
	c.relay, c.bookmark = h.RelayName, host.Shared(h.Relay, bookmarkOf{h.Name, c.settings.Stream}, func() *bookmark { return new(bookmark) })
	c.dialer, err = natsconn.NewDialer(h, &c.settings.NATS)
	return err
}

func (c *consumer) Probe(ctx context.Context, url string) error {
	l, err := dial(ctx, c.dialer, url)
	if err != nil {
		return err
	}
	defer l.close()
	if _, err := l.js.Stream(ctx, c.settings.Stream); err != nil {
		return fmt.Errorf("stream %s: %w", c.settings.Stream, err)
	}
	return nil
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	l, err := dial(ctx, c.dialer, s.URL)
	if err != nil {
		return err
	}
	defer l.close()
	durable, err := c.declare(ctx, l.js)
	if err != nil {
		if refusal := l.LastError(); refusal != nil { // a request that is not permitted only times out
			err = refusal
		}
		err = fmt.Errorf("consumer %s of stream %s: %w", c.durable, c.settings.Stream, err)
		if errors.Is(err, errTaken) {
			return subscribe.End{Err: err}
		}
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			c.bookmark.next = 1 // all of the stream will be newer than the relay
			return subscribe.Uncounted{Err: err}
		}
		return err
	}
	p := &puller{link: l, session: s, waiting: make(chan *delivery, c.settings.Prefetch), held: map[*delivery]struct{}{}, open: map[uint64]struct{}{}}
	info := durable.CachedInfo()
	c.bookmark.created, p.highest = info.Created, info.Delivered.Stream
	if info.NumAckPending > 0 {
		p.highest = info.AckFloor.Stream
	}
	defer func() { c.bookmark.next = p.firstOpen() }()
	return p.run(ctx, durable)
}

// describe gives m all of msg but its data.
func describe(m *message.Message, msg jetstream.Msg, meta *jetstream.MsgMetadata) {
	subject, sequence := msg.Subject(), int64(meta.Sequence.Stream)
	mapping.Address(m, subject, natsconn.Header(msg.Headers()))
	m.SetAttributes(
		mapping.Text("jetstream.stream", meta.Stream), mapping.Int("jetstream.sequence", sequence),
		mapping.Text("jetstream.consumer", meta.Consumer), mapping.Int("jetstream.delivered", int64(meta.NumDelivered)),
		mapping.Text("jetstream.subject", subject), mapping.Text("ordering_key", subject))
	m.Sent = &message.Sent{Time: meta.Timestamp}
	if id := m.Header.Get(jetstream.MsgIDHeader); id != "" {
		m.SetID(id)
	} else if !mapping.AdoptKey(m) {
		m.SetID(meta.Stream + "-" + strconv.FormatInt(sequence, 10))
	}
}
