package pubsub

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	maxAttributes  = 100
	maxNameBytes   = 256
	maxValueBytes  = 1024
	maxOrderingKey = 1024
)

// An entry is a message as Pub/Sub carries it, and then its outcome.
type entry struct {
	topic   string
	message *pubsubpb.PubsubMessage
	size    int // within a call

	id  string
	err error
}

func (d *destination) prepare(m *message.Message) *entry {
	e := new(entry)
	if e.topic, e.err = d.topicOf(m); e.err != nil {
		return e
	}
	if e.message, e.err = d.convert(m); e.err != nil {
		return e
	}
	if e.size = 1 + protowire.SizeBytes(proto.Size(e.message)); e.size > maxCallBytes {
		e.err = driver.Fail(driver.Permanent, fmt.Errorf("the message has %d bytes as it would be sent, and Pub/Sub takes at most 10MB", e.size), "pubsub:MESSAGE_TOO_LARGE", "4xx")
	}
	return e
}

func (d *destination) topicOf(m *message.Message) (string, error) {
	if d.topic != "" {
		return d.topic, nil
	}
	name, err := mapping.Name("topic", d.keys.Topic, m)
	if err != nil {
		return "", err
	}
	if name, err = cloudname.PubSubPath(d.keys.GCP.Project, cloudname.Topics, name); err != nil {
		return "", driver.TemplateError("topic", err)
	}
	return name, nil
}

func (d *destination) convert(m *message.Message) (*pubsubpb.PubsubMessage, error) {
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	key, err := mapping.Key("key", d.keys.Key, m)
	if err != nil {
		return nil, err
	}
	if len(key) > maxOrderingKey || !utf8.ValidString(key) {
		key = mapping.Hash(key)
	}
	if _, has := header.Lookup("Subject"); !has && m.Subject != "" && !d.carrier.Native(m) {
		header = slices.Insert(header, 0, message.NewField("subject", m.Subject))
	}
	header = mapping.Fold(header)
	d.carrier.Rank(m, header)
	attributes := make(map[string]string, len(header))
	d.carrier.Keep(m, header, func(f message.Field) bool {
		fits := len(attributes) < maxAttributes && isAttribute(f)
		if fits {
			attributes[f.Spelling()] = f.Value
		}
		return fits
	})
	return &pubsubpb.PubsubMessage{Data: body, Attributes: attributes, OrderingKey: key}, nil
}

func isAttribute(f message.Field) bool {
	return f.Name != "" && len(f.Name) <= maxNameBytes && len(f.Value) <= maxValueBytes &&
		!strings.HasPrefix(strings.ToLower(f.Name), "goog") && utf8.ValidString(f.Name) && utf8.ValidString(f.Value)
}
