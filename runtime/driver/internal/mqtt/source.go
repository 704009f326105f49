package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// farewell bounds the wait for the broker to take the last acks.
const farewell = 2 * time.Second

var (
	errFailed   = errors.New("a message failed, and MQTT sends one again only on a new connection")
	errOverflow = errors.New("too many messages of QoS 0 are waiting")
	errStray    = errors.New("the topic matches no filter of the source")
)

// Source returns a source whose connections are made by connect.
func Source(s settings.MQTTInput, connect Connect) driver.Source {
	s = s.WithDefaults()
	c := &consumer{keys: s}
	c.dialer = dialer{connect: connect, keys: &c.keys.MQTTClient}
	return subscribe.New(c, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type consumer struct {
	keys     settings.MQTTInput
	dialer   dialer
	filters  []string
	dropped  *host.LogSummary
	failures int // connections in a row that ended over a message
}

func (c *consumer) DefaultLimit() int { return settings.MQTTBodyLimit }

func (c *consumer) Open(h *driver.Host) error {
	c.dropped, c.filters = h.Warnings("message dropped",
		"use qos 1; remove at the broker a subscription that the spec no longer has", 10*time.Second), slices.Clone(c.keys.Topics)
	if len(c.filters) == 0 {
		c.filters = []string{c.keys.Topic}
	}
	for i, filter := range c.filters {
		if err := brokername.MQTTFilter(filter); err != nil {
			return fmt.Errorf("topic %w", err)
		}
		if c.keys.Group == "" {
			continue
		}
		if err := brokername.MQTTGroup(c.keys.Group); err != nil {
			return fmt.Errorf("group %w", err)
		}
		c.filters[i] = "$share/" + c.keys.Group + "/" + filter
	}
	return c.dialer.open(h, c.keys.FailoverURLs...)
}

// Probe has an id of its own, or it would take the session from a running relay.
func (c *consumer) Probe(ctx context.Context, url string) error {
	l, err := c.dialer.dial(ctx, url, Options{ClientID: c.dialer.clientID + "-probe", Clean: true})
	if err == nil {
		l.close()
	}
	return err
}

func (c *consumer) Consume(ctx context.Context, s *subscribe.Session) error {
	if c.failures > 1 && backoff.Sleep(ctx, s.Delay(c.failures-1)) != nil {
		return nil
	}
	f := &feed{consumer: c, session: s, inbox: newInbox()}
	o := Options{Clean: c.keys.CleanSession, Prefetch: uint16(c.keys.Prefetch), Receive: f.receive}
	if !o.Clean {
		o.SessionExpiry = c.sessionExpiry()
	}
	l, err := c.dialer.dial(ctx, s.URL, o)
	if err != nil {
		return err
	}
	err = f.run(ctx, l)
	l.close()
	f.rescue(ctx)
	if f.acked.Load() {
		c.failures = 0
	}
	if errors.Is(err, errFailed) {
		c.failures++
	}
	return err
}

func (c *consumer) sessionExpiry() uint32 {
	const never = math.MaxUint32
	if c.keys.SessionExpiry == 0 {
		return never
	}
	return uint32(seconds(c.keys.SessionExpiry, never))
}

// A feed is the messages of one connection.
type feed struct {
	*consumer
	session *subscribe.Session
	inbox   *inbox
	order   subscribe.Order[*Packet]
	acked   atomic.Bool
	stop    context.CancelCauseFunc
}

func (f *feed) receive(p *Packet) {
	if !f.inbox.put(p) {
		f.drop(p, "overflow", errOverflow)
	}
}

func (f *feed) drop(p *Packet, reason string, why error) {
	f.session.Intake.Reject(reason, false, why)
	f.dropped.Log("topic", p.Topic, "error", why.Error())
}

func (f *feed) run(ctx context.Context, l *link) error {
	ctx, f.stop = context.WithCancelCause(ctx)
	defer f.stop(nil)
	defer context.AfterFunc(l.alive, func() { f.stop(context.Cause(l.alive)) })()
	request, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := l.Subscribe(request, f.filters, qos(&f.keys.MQTTClient)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	f.session.Connected()
	for ctx.Err() == nil {
		if p := f.inbox.first(); p == nil {
			select {
			case <-f.inbox.ready:
			case <-ctx.Done():
			}
		} else {
			f.hand(ctx, p)
			f.inbox.removeFirst()
		}
	}
	if l.alive.Err() == nil {
		f.session.Wait()
		// Closing with messages unread resets the connection, and the broker may then
		// miss the last acks. Its answer to a request that changes nothing shows that it has them.
		request, cancel := context.WithTimeout(l.alive, farewell)
		defer cancel()
		_ = l.Unsubscribe(request, "hikyaku/not-subscribed") // at worst, messages come again
	}
	return context.Cause(ctx)
}

// comesAgain reports whether the broker keeps p until it is acknowledged.
func (f *feed) comesAgain(p *Packet) bool { return p.QoS > 0 && !f.keys.CleanSession }

// hand gives p to the relay, unless ctx ends first and p will come again.
func (f *feed) hand(ctx context.Context, p *Packet) {
	var settler subscribe.Settler
	if f.comesAgain(p) {
		place := f.order.Add(p)
		settler = subscribe.SettleFunc(func(final bool) {
			if final {
				f.order.Finish(place, f.ack)
			} else {
				f.stop(errFailed)
			}
		})
	}
	if !slices.ContainsFunc(f.filters, func(filter string) bool { return brokername.MatchesMQTTFilter(filter, p.Topic) }) {
		f.drop(p, "unsubscribed", errStray)
		if settler != nil { // the session has a filter that the spec has lost
			settler.Settle(true)
		}
	} else {
		_ = f.session.Submit(ctx, incoming(p), settler) // the caller watches ctx
	}
	if settler == nil && p.QoS > 0 {
		p.Ack()
	}
}

func (f *feed) ack(p *Packet) {
	p.Ack()
	f.acked.Store(true)
}

// rescue hands over the waiting messages that the broker has not kept.
func (f *feed) rescue(ctx context.Context) {
	for p := f.inbox.first(); p != nil; p = f.inbox.first() {
		if !f.comesAgain(p) {
			f.hand(ctx, p)
		}
		f.inbox.removeFirst()
	}
}
