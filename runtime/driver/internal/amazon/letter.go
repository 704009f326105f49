package amazon

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/internal/awsname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	maxAttributes = 10
	maxToken      = 128
)

// A Letter is a message as SQS and SNS carry it.
type Letter struct {
	Body string
	// Attributes all have the type String.
	Attributes []message.Field
	// Size is what counts against the service's limits.
	Size int
	// Group and Deduplication are nil unless it is for a FIFO queue or topic.
	Group, Deduplication *string
}

// NewLetter returns m as it is sent to a queue or topic. The error is a [*driver.Error].
func NewLetter(m *message.Message, to string, p *settings.Payload, group settings.Template) (*Letter, error) {
	body, header, err := mapping.Outgoing(m, p)
	if err != nil {
		return nil, err
	}
	if len(body) == 0 {
		return nil, Invalid(errors.New("the body is empty, which the service does not take"))
	}
	l := &Letter{Body: value.View(body)}
	if !isText(l.Body) {
		l.Body = base64.StdEncoding.EncodeToString(body)
		l.add("content-transfer-encoding", "base64")
	}
	l.Size += len(l.Body)
	l.add("content-type", header.Get("Content-Type"))
	l.add("Idempotency-Key", cmp.Or(header.Get("Idempotency-Key"), m.IdempotencyKey()))
	// Filter policies mind the case of a name, so the spec's are sent as written.
	for _, h := range slices.SortedFunc(slices.Values(p.Headers), func(a, b settings.Entry[settings.Template]) int { return strings.Compare(a.Name, b.Name) }) {
		l.add(h.Name, header.Get(message.CanonicalName(h.Name)))
	}
	slices.SortStableFunc(header, func(a, b message.Field) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range header {
		if f.Name != "Content-Transfer-Encoding" { // a reader would decode the body by it
			l.add(f.Name, f.Value)
		}
	}
	if awsname.IsFIFO(to) {
		name, err := group.Render(m)
		if err != nil {
			return nil, driver.TemplateError("group_id", err)
		}
		l.Group, l.Deduplication = token(cmp.Or(name, m.Source, "default")), token(m.IdempotencyKey())
	}
	return l, nil
}

func (l *Letter) add(name, text string) {
	if len(l.Attributes) == maxAttributes || text == "" || !isText(text) || !isAttributeName(name) ||
		slices.ContainsFunc(l.Attributes, func(f message.Field) bool { return strings.EqualFold(f.Name, name) }) {
		return
	}
	l.Attributes = append(l.Attributes, message.Field{Name: name, Value: text})
	l.Size += len(name) + len("String") + len(text)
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
		sum := sha256.Sum256([]byte(text))
		text = hex.EncodeToString(sum[:])
	}
	return &text
}
