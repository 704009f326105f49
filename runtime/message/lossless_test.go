package message

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// oddMessage returns a message of a broker, with all that an encoding might damage.
func oddMessage(r *rand.Rand) *Message {
	texts := []string{"", "a", "eventType", "X-Id", "a b", "\x00", "\xff", "\xfe", "é\xff\xfe", `{"a": 1}`, "null", "<\n>", "\ufffd"}
	text := func() string { return texts[r.IntN(len(texts))] }
	fields := func() (h Header) {
		for range r.IntN(5) {
			f := NewField(text(), text())
			if r.IntN(3) == 0 {
				f.Wire = share(Wire{Name: strings.ToLower(f.Name) + "x", Type: text(), Data: text(), Caller: r.IntN(2) == 0})
			}
			h = append(h, f)
		}
		return h
	}
	m := New([]byte(text()))
	m.SetID("id" + text())
	m.Source, m.Protocol, m.Subject, m.Header = "in", "kafka", text(), fields()
	m.SetContentType(text())
	m.SetAttribute("kafka.key", value.String(text()))
	m.SetAttribute("n", value.Int(r.Int64()))
	times := []time.Time{{}, time.UnixMilli(-1), time.UnixMilli(1e15), time.Unix(1e9, 1)}
	m.Sent = &Sent{Time: times[r.IntN(len(times))], Properties: fields()}
	switch r.IntN(4) {
	case 0:
		m.SetNoBody()
	case 1:
		m.SetBody([]byte("changed"))
	case 2:
		m.Sent.Key = append([]byte{}, text()...)
	}
	return m
}

func describe(m *Message) string {
	var b strings.Builder
	key, _ := m.Attributes.Get("kafka.key")
	n, _ := m.Attributes.Get("n")
	fmt.Fprintf(&b, "%q %q %q %q %v %v %q %v", m.ID(), m.Subject, m.ContentType(), m.Body(), m.NoBody(), m.BodyChanged(), key.Text(), n.Float())
	fmt.Fprintf(&b, " %q %v %v %v", m.Sent.Key, m.Sent.Key == nil, m.Sent.Time.UTC(), m.ReceivedAt)
	for _, fields := range []Header{m.Header, m.Sent.Properties} {
		for _, f := range fields {
			fmt.Fprintf(&b, "\n%q=%q %#v", f.Name, f.Value, f.Wire)
		}
		b.WriteString("\n--")
	}
	return b.String()
}

func TestEncodingsKeepAllOfAMessage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		m := oddMessage(r)
		record, _ := AppendRecord(nil, m)
		line, _ := AppendWire(nil, m)
		if !json.Valid(line) {
			t.Fatalf("not JSON: %s", line)
		}
		for _, encoded := range [][]byte{record, line} {
			again, err := ParseRecord(encoded)
			if err != nil {
				t.Fatalf("%q: %v", encoded, err)
			}
			if describe(again) != describe(m) {
				t.Fatalf("%q\n got %s\nwant %s", encoded, describe(again), describe(m))
			}
		}
	}
}

func TestHeadersOfAnEnvelopeCanBeEdited(t *testing.T) {
	m, err := ParseWire([]byte(`{"id":"1","headers":{"Eventtype":["edited"],"New":["2"]},"exact":{"headers":[{"name":"gone"},{"name":"eventType"}]}}`))
	if err != nil || len(m.Header) != 2 || m.Header[0].Spelling() != "eventType" || m.Header[0].Value != "edited" || m.Header[1].Name != "New" {
		t.Errorf("got %+v, %v", m.Header, err)
	}
}

// Whatever record is accepted can be written, and then reads back as it was written.
func FuzzParseRecord(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 8 {
		record, _ := AppendRecord(nil, oddMessage(r))
		f.Add(record)
		f.Add(record[:len(record)/2])
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		m, err := ParseRecord(record)
		if err != nil {
			return
		}
		first, _ := AppendRecord(nil, m)
		again, err := ParseRecord(first)
		if err != nil {
			t.Fatalf("%q: %v", first, err)
		}
		if second, _ := AppendRecord(nil, again); !bytes.Equal(first, second) {
			t.Fatalf("%q became %q", first, second)
		}
	})
}

// frozenMessage is what testdata/record2.bin and testdata/exact.json hold. They
// stand for what users have stored, and must never be written again.
func frozenMessage() *Message {
	m := New(nil)
	m.SetID("id\xff")
	m.Source, m.Protocol, m.Subject, m.ReceivedAt = "in", "kafka", "orders", time.Unix(1e9, 5).UTC()
	m.Header = Header{NewField("eventType", "\xfe"), {Name: "A", Wire: &Wire{Type: TypeNull}}, {Name: "B", Value: "1", Wire: FromCaller}}
	m.Sent = &Sent{Key: []byte("\xfd"), Time: time.Unix(2e9, 0), Properties: Header{{Name: "priority", Value: "3", Wire: &Wire{Type: "amqp:uint8", Data: "\x03"}}}}
	m.SetAttributes(value.Member{Key: "kafka.key", Value: value.String("\xfd")}, value.Member{Key: "n", Value: value.Int(7)})
	m.SetNoBody()
	return m
}

func TestStoredFormsOpen(t *testing.T) {
	for _, name := range []string{"testdata/record2.bin", "testdata/exact.json"} {
		stored, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if m, err := ParseRecord(stored); err != nil || describe(m) != describe(frozenMessage()) {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}
