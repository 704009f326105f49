package azure

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/azuretest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func samples() []*amqp.Message {
	return []*amqp.Message{
		{
			Data: [][]byte{[]byte("\xff\x00")}, Annotations: amqp.Annotations{},
			Properties: &amqp.MessageProperties{MessageID: "7", CorrelationID: "c", ContentType: new("text/csv")},
			ApplicationProperties: map[string]any{
				"eventType": "a", "content-type": "own", "null": nil, "bool": true, "int32": int32(3), "uint64": uint64(1) << 63, "float": 0.1,
				"bytes": []byte{0xff}, "uuid": amqp.UUID{1}, "time": time.UnixMilli(7001).UTC(),
			},
		},
		{Data: [][]byte{[]byte("{ }")}, Properties: &amqp.MessageProperties{MessageID: "7"}},
	}
}

// describe finds the sender's id where Service Bus has it, beside the one that it drops repeats by.
func describe(messages []*amqp.Message) (texts []string) {
	for _, m := range messages {
		p := m.Properties
		id, properties := p.MessageID, ""
		for _, name := range slices.Sorted(maps.Keys(m.ApplicationProperties)) {
			if v := m.ApplicationProperties[name]; name == "X-Hikyaku-Original-Message-Id" {
				id = v
			} else if name != "Idempotency-Key" {
				properties += fmt.Sprintf(" %s=%[2]T(%[2]v)", name, v)
			}
		}
		others, _ := json.Marshal([]any{id, p.CorrelationID, p.ContentType, p.Subject, p.ReplyTo, p.To, p.GroupID, m.Annotations["x-opt-partition-key"]})
		texts = append(texts, fmt.Sprintf("%q %s%s", m.GetData(), others, properties))
	}
	return texts
}

// ends takes the ways to add to the source and to list the destination.
func ends(t *testing.T, s *azuretest.Server, messages []*amqp.Message, add func(...*amqp.Message), list func() []*amqp.Message) brokertest.Ends {
	return brokertest.Ends{
		Env:  rig.Env{"AZURE": s.ConnectionString(), "OUT": s.ConnectionString()},
		Down: strings.Replace(s.ConnectionString(), s.Addr, rig.FreeAddress(t), 1),
		Write: func() []string {
			for _, m := range messages {
				s.Do(func() { add(m) })
			}
			return describe(messages)
		},
		Read: func(n int) []string {
			testkit.Eventually(t, "the copies", func() bool { return len(azuretest.Read(s, list)) >= n })
			return describe(azuretest.Read(s, list))
		},
	}
}

const (
	from = `, azure: {connection_string: "{{env.AZURE}}"}`
	to   = `, azure: {connection_string: "{{env.OUT}}"}`
)

func TestServiceBusCopy(t *testing.T) {
	t.Parallel()
	brokertest.RunCopy(t, brokertest.Copy{
		Source: "type: servicebus, queue: q" + from, Destination: "type: servicebus, queue: copies" + to,
		Start: func(t *testing.T) brokertest.Ends {
			s, messages := azuretest.Start(t), samples()
			p := messages[0].Properties
			p.Subject, p.ReplyTo, p.To, p.GroupID = new("order"), new("back"), new("them"), new("session")
			return ends(t, s, messages, s.AddQueue("q").Add, s.AddQueue("copies").Messages)
		},
	})
}

func TestEventHubsCopy(t *testing.T) {
	t.Parallel()
	brokertest.RunCopy(t, brokertest.Copy{
		Source: "type: eventhubs, topic: hub" + from, Destination: "type: eventhubs, topic: copies" + to, Stores: "{name: state, type: memory}",
		Start: func(t *testing.T) brokertest.Ends {
			s, messages := azuretest.Start(t), samples()
			messages[0].Annotations["x-opt-partition-key"] = "k"
			return ends(t, s, messages, s.AddHub("hub", 1).Add, s.AddHub("copies", 1).Events)
		},
	})
}
