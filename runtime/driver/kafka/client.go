// Package kafka connects a relay to Kafka topics.
//
// A source commits an offset only once that record and every earlier one in its
// partition are final, so a crash may repeat messages but does not lose them.
// A destination's Send returns when the brokers have the record.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/hikyakuc/hikyakuc/internal/brokername"
	"github.com/hikyakuc/hikyakuc/internal/tlsconf"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// pingLimit gives a dead broker time to fail, and the next one time to answer.
const pingLimit = 25 * time.Second

// options returns what the clients of sources and destinations have in common.
func options(h *driver.Host, s *settings.Kafka) ([]kgo.Opt, error) {
	for _, address := range s.Brokers {
		if err := brokername.Broker(address); err != nil {
			return nil, fmt.Errorf("brokers %w", err)
		}
	}
	opts := []kgo.Opt{
		kgo.SeedBrokers(s.Brokers...),
		kgo.ClientID(cmp.Or(s.ClientID, mapping.ClientName(h))),
		kgo.DialTimeout(5 * time.Second),
		kgo.MetadataMinAge(time.Second),
		kgo.DisableClientMetrics(),
	}
	if s.SASL != nil {
		opts = append(opts, kgo.SASL(mechanism(s.SASL)))
	}
	config, err := tlsconf.Client(s.TLS)
	if config != nil {
		opts = append(opts, kgo.DialTLSConfig(config))
	}
	return opts, err
}

func mechanism(s *settings.SASL) sasl.Mechanism {
	switch login := (scram.Auth{User: s.Username, Pass: s.Password}); s.Mechanism {
	case "scram-sha-256":
		return login.AsSha256Mechanism()
	case "scram-sha-512":
		return login.AsSha512Mechanism()
	}
	return plain.Auth{User: s.Username, Pass: s.Password}.AsMechanism()
}

// A probeSignal rings when it is time to ask whether the cluster is still there.
// The client would otherwise retry in silence, and one dead broker is no outage.
type probeSignal struct{ host.Bell }

// OnBrokerConnect implements [kgo.HookBrokerConnect]. Its error covers TLS and SASL too.
func (s probeSignal) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		s.Ring()
	}
}

// ping succeeds if any broker answers.
func ping(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	return client.Ping(ctx)
}
