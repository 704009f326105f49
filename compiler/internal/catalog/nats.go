package catalog

import (
	"time"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const natsLibrary = "github.com/nats-io/nats.go"

var (
	natsSources = Table{
		{
			Type: "nats", Mode: "subscribe", Settings: keys[settings.NATSInput](),
			Package: "nats", Constructor: "Subscribe", Library: natsLibrary,
			Check:   checks((*Checker).natsInput),
			Ordered: true,
		},
		{
			Type: "jetstream", Mode: "subscribe", Settings: keys[settings.JetStreamInput](),
			Package: "jetstream", Constructor: "Subscribe", Library: natsLibrary,
			Check:   checks((*Checker).jetStreamInput),
			Ordered: true, Acks: always, Prefetches: true, Retention: "the stream's limits",
		},
	}
	natsDestinations = Table{
		{
			Type: "nats", Settings: keys[settings.NATSOutput](),
			Package: "nats", Constructor: "New", Library: natsLibrary,
			Check:        checks((*Checker).natsOutput),
			OncePerBatch: everyKey, Unconfirmed: neverConfirmed,
		},
		{
			Type: "jetstream", Settings: keys[settings.JetStreamOutput](),
			Package: "jetstream", Constructor: "New", Library: natsLibrary,
			Check: checks((*Checker).jetStreamOutput),
		},
	}
)

func (c *Checker) natsInput(k *settings.NATSInput) {
	c.nats(&k.NATS)
	c.natsFilter(&k.Subject)
	c.brokerName("queue", &k.Queue, brokername.Queue)
}

func (c *Checker) jetStreamInput(k *settings.JetStreamInput) {
	c.nats(&k.NATS)
	c.natsFilter(&k.Subject)
	c.brokerName("stream", &k.Stream, brokername.Stream)
	if c.Known(&k.AckWait) && k.AckWait < 100*time.Millisecond {
		c.Errorf(&k.AckWait, "ack_wait must be at least 100ms")
	}
}

func (c *Checker) jetStreamOutput(k *settings.JetStreamOutput) {
	c.natsOutput(&k.NATSOutput)
	c.brokerName("stream", &k.Stream, brokername.Stream)
}

func (c *Checker) natsOutput(n *settings.NATSOutput) {
	c.nats(&n.NATS)
	c.brokerName("subject", &n.Subject, brokername.Subject)
}

func (c *Checker) nats(n *settings.NATS) {
	c.tlsClient(n.TLS)
	switch {
	case c.Has(&n.Username):
		c.Refuse("cannot be set beside username", &n.Token, &n.CredsFile)
	case c.Has(&n.Password):
		c.Refuse("needs username", &n.Password)
	case c.Has(&n.Token):
		c.Refuse("cannot be set beside token", &n.CredsFile)
	}
}

func (c *Checker) natsFilter(subject *string) {
	c.foreignWildcards(subject, ".", "write * for one token, or > for all that follow", "#", "+")
	c.brokerName("subject", subject, brokername.Filter)
}
