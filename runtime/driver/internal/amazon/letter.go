package amazon

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxAttributes = 10
	maxToken      = 128
	// typePrefix and an attribute's data type make a field's wire type, such as "sqs:Number".
	typePrefix = "sqs:"
	// TransferEncoding is the header which says that a body travels as base64.
	TransferEncoding = "Content-Transfer-Encoding"
)

// Protocol is that of queues and topics, which have the same messages.
var Protocol = mapping.Protocol{Sources: []string{"sqs", "sns"}, Spellings: []string{"content-type", "traceparent", "tracestate"}}

// A Letter is a message as SQS and SNS carry it.
type Letter struct {
	Body       string
	Attributes []Attribute
	// Size is what counts against the service's limits.
	Size int
	// Group and Deduplication are nil unless it is for a FIFO queue or topic.
	Group, Deduplication *string
}

// An Attribute is a header as SQS and SNS carry it. Either Text or Binary is set.
type Attribute struct {
	Name, Type string
	Text       *string
	Binary     []byte
}

// Field returns the header for a received attribute.
func Field(name, dataType, data string) message.Field {
	if dataType == "String" {
		return message.NewField(name, data)
	}
	return mapping.Typed(name, data, typePrefix+dataType, "")
}

// NewLetter returns m as it is sent to a queue or topic. The error is a [*driver.Error].
func NewLetter(c *mapping.Carrier, m *message.Message, to string, group settings.Template) (*Letter, error) {
	body, header, err := c.Outgoing(m)
	if err != nil {
		return nil, err
	}
	l := new(Letter)
	l.setBody(body, c.Properties(m))
	if _, ok := header.Lookup("Idempotency-Key"); !ok {
		header = header.Add("Idempotency-Key", m.IdempotencyKey())
	}
	header = mapping.Fold(header)
	mapping.Sort(header)
	c.Rank(m, header)
	encoded := l.Attributes != nil
	c.Keep(m, header, func(f message.Field) bool {
		misleads := f.Name == TransferEncoding && (encoded || strings.EqualFold(f.Value, "base64"))
		return !misleads && l.add(f)
	})
	if cloudname.IsFIFO(to) {
		name, err := mapping.Key("group_id", group, m)
		if err != nil {
			return nil, err
		}
		l.Group, l.Deduplication = token(cmp.Or(name, m.Source, "default")), token(m.IdempotencyKey())
	}
	return l, nil
}

// setBody uses base64 for what the service would refuse, and for what came that way.
func (l *Letter) setBody(body []byte, sent message.Header) {
	l.Body = value.View(body)
	encoding := slices.IndexFunc(sent, func(f message.Field) bool { return f.Name == TransferEncoding })
	if encoding >= 0 {
		l.add(sent[encoding])
	} else if len(body) == 0 || !isText(l.Body) {
		l.add(message.NewField("content-transfer-encoding", "base64"))
	}
	if l.Attributes != nil {
		l.Body = cmp.Or(base64.StdEncoding.EncodeToString(body), "\n") // the service takes no empty body, and decoders skip a line break
	}
	l.Size += len(l.Body)
}

// add reports whether l can carry f.
func (l *Letter) add(f message.Field) bool {
	a := Attribute{Name: f.Spelling(), Type: "String"}
	if len(l.Attributes) == maxAttributes || f.Value == "" || !isAttributeName(a.Name) ||
		slices.ContainsFunc(l.Attributes, func(other Attribute) bool { return other.Name == a.Name }) {
		return false
	}
	if dataType, ok := strings.CutPrefix(mapping.WireType(f), typePrefix); ok {
		a.Type = dataType
	} else if !isText(f.Value) {
		a.Type = "Binary"
	}
	if strings.HasPrefix(a.Type, "Binary") {
		a.Binary = []byte(f.Value)
	} else {
		a.Text = &f.Value
	}
	l.Attributes = append(l.Attributes, a)
	l.Size += len(a.Name) + len(a.Type) + len(f.Value)
	return true
}

func isText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
	})
}

func isAttributeName(name string) bool {
	first, _, dotted := strings.Cut(name, ".")
	if name == "" || len(name) > 256 || dotted && (strings.EqualFold(first, "aws") || strings.EqualFold(first, "amazon")) ||
		strings.Trim(name, ".") != name || strings.Contains(name, "..") {
		return false
	}
	return strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-") == ""
}

// token returns text, or its hash if a FIFO queue would not take it as an id.
func token(text string) *string {
	if len(text) > maxToken || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		text = mapping.Hash(text)
	}
	return &text
}
