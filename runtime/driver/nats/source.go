// Package nats connects a relay to NATS subjects. The protocol has no acks: a
// source gets only what is published while it is connected, and a destination
// knows only that the server has read a message.
package nats

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxWaitingBytes = 64 << 20
	drainLimit      = 5 * time.Second
)

// Subscribe returns a source that subscribes to a subject.
func Subscribe(s settings.NATSInput) driver.Source {
	s = s.WithDefaults()
	return subscribe.New(&consumer{settings: s}, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	settings settings.NATSInput
	host     *driver.Host
	dialer   natsconn.Dialer
	drops    *host.LogSummary
}

func (c *consumer) Open(h *driver.Host) (err error) {
	if err := brokername.Filter(c.settings.Subject); err != nil {
		return fmt.Errorf("subject %w", err)
	}
	c.host, c.drops = h, h.Warnings("dropped a message, as more were waiting than prefetch or 64MiB allows",
		"use jetstream, or raise prefetch for short bursts", 10*time.Second)
	c.dialer, err = natsconn.NewDialer(h, &c.settings.NATS)
	return err
}

func (c *consumer) Probe(ctx context.Context, url string) error {
	conn, err := c.dialer.Dial(ctx, url)
	if err == nil {
		conn.Close()
	}
	return err
}

// A backlog holds what has been received. The client's own would be discarded with its connection.
type backlog struct {
	messages chan *nats.Msg
	bytes    atomic.Int64
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	conn, err := c.dialer.Dial(ctx, s.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	b := &backlog{messages: make(chan *nats.Msg, c.settings.Prefetch)}
	sub, err := conn.QueueSubscribe(c.settings.Subject, c.settings.Queue, func(msg *nats.Msg) {
		if len(b.messages) == cap(b.messages) || b.bytes.Load()+int64(len(msg.Data)) > maxWaitingBytes {
			c.drops.Log("subject", msg.Subject)
			return
		}
		b.bytes.Add(int64(len(msg.Data)))
		b.messages <- msg
	})
	if err != nil {
		return err
	}
	over := make(chan struct{})
	sub.SetClosedHandler(func(string) { close(over) })
	if err := cmp.Or(sub.SetPendingLimits(-1, -1), conn.Sync(ctx)); err != nil {
		return err
	}
	s.Connected()
	var feeding sync.WaitGroup
	feeding.Go(func() { c.feed(s, b) })
	select {
	case <-conn.Life.Done():
		err = context.Cause(conn.Life)
		s.Trouble(err)
	case <-ctx.Done():
		if err = sub.Drain(); err == nil {
			select {
			case <-over:
			case <-time.After(drainLimit):
			}
		}
	}
	conn.Close()
	<-over
	close(b.messages)
	feeding.Wait()
	return err
}

// feed goes on through shutdown's grace period, as nothing can be given back.
func (c *consumer) feed(s *subscribe.Session, b *backlog) {
	for msg := range b.messages {
		if err := s.Submit(c.host.Work, incoming(msg), nil); err != nil {
			s.Intake.Reject("shutdown", true, err)
		}
		b.bytes.Add(-int64(len(msg.Data)))
	}
}

func incoming(msg *nats.Msg) *message.Message {
	m := mapping.Incoming(msg.Data, msg.Subject, natsconn.Header(msg.Header), "",
		mapping.Text("nats.subject", msg.Subject), mapping.Text("ordering_key", msg.Subject))
	m.Sent = new(message.Sent)
	if msg.Reply != "" {
		m.SetAttribute("nats.reply", value.String(msg.Reply))
	}
	if id := m.Header.Get(nats.MsgIdHdr); id != "" {
		m.SetID(id)
	} else {
		mapping.AdoptKey(m)
	}
	return m
}
