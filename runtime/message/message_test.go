package message

import (
	"bytes"
	"net/textproto"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

func TestWireForm(t *testing.T) {
	m := New([]byte(`{"b":1,"a":9007199254740993}`))
	m.SetID("m1")
	m.Source, m.Protocol, m.Subject = "in", "http", "/hook"
	m.Header = Header{}.Add("X-B", "2").Add("X-A", "1").Add("X-B", "1")
	m.ReceivedAt = time.Date(2026, 1, 2, 3, 4, 5, 6e8, time.UTC)
	m.Trace = &Trace{"aa", "bb"}
	m.SetAttribute("http.path", value.String("/hook"))
	m.Sniff(SniffText)
	const want = `{"id":"m1","source":"in","protocol":"http","subject":"/hook","headers":{"X-A":["1"],"X-B":["2","1"]},` +
		`"content_type":"application/json","body":{"b":1,"a":9007199254740993},"attributes":{"http.path":"/hook"},` +
		`"received_at":"2026-01-02T03:04:05.6Z","trace_id":"aa","span_id":"bb"}`
	for range 2 {
		line, err := AppendWire(nil, m)
		if err != nil || string(line) != want {
			t.Fatalf("got %s (%v)\nwant %s", line, err, want)
		}
		if m, err = ParseWire(line); err != nil {
			t.Fatal(err)
		}
	}
}

func TestParseWireRefuses(t *testing.T) {
	for line, want := range map[string]string{
		`[]`:                               "not a JSON object",
		`{"body":1}`:                       `no "id"`,
		`{"id":7}`:                         "want string, found number",
		`{"id":"a","headers":{"A":"b"}}`:   "list of strings",
		`{"id":"a","body_base64":"!"}`:     "body_base64",
		`{"id":"a","received_at":"today"}`: "received_at",
	} {
		if _, err := ParseWire([]byte(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestEnvelopeDoesNotKeepItsOldBodyAlive(t *testing.T) {
	const fields = `{"id":"m1","source":"s","protocol":"p","subject":"t","headers":{"A":["b"]},"content_type":"c",`
	const rest = `"attributes":{"k":"v"},"received_at":"2026-01-02T03:04:05Z","trace_id":"1","span_id":"2"}`
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	line := []byte(fields + `"body_text":"` + strings.Repeat("a", 8<<20) + `",` + rest)
	m, err := ParseWire(line)
	if err != nil {
		t.Fatal(err)
	}
	clear(line)
	m.SetBody(nil)
	if kept := heap() - before; kept > 4<<20 {
		t.Errorf("a message with no body keeps %d bytes", kept)
	}
	if got, _ := AppendWire(nil, m); string(got) != fields+rest {
		t.Errorf("got %s", got)
	}
}

func FuzzWireKeepsTheBody(f *testing.F) {
	deepest := strings.Repeat("[", value.MaxDepth) + strings.Repeat("]", value.MaxDepth)
	for _, body := range []string{"", "null", `"\u0041"`, "1.50", " {}", `{"a": 1}`, `"<"`, "\xff", "a\nb", deepest} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		line, _ := AppendWire(nil, New(body))
		m, err := ParseWire(line)
		if err != nil || !bytes.Equal(m.Body(), body) || bytes.ContainsRune(line, '\n') {
			t.Fatalf("%q went through %s: %v", body, line, err)
		}
	})
}

// Whatever line is accepted can be written, and then reads back as it was written.
func FuzzParseWire(f *testing.F) {
	f.Add(`{"id":"m1","received_at":"0000-01-01T00:00:00+01:00"}`)
	f.Add(`{"id":"m1","received_at":"9999-12-31T23:59:59-01:00"}`)
	f.Add(`{"id":"m1","source":"in","protocol":"http","subject":"/","headers":{"b":["1","2"],"A":[]},"body":{"a": 1.0}}`)
	f.Add(`{"id":"m1","content_type":"text/plain","body_text":"\u00e9\n","attributes":{"k":[1e999,null]},"trace_id":"1","span_id":"2"}`)
	f.Add(`{"id":"m1","body_base64":"/w==","received_at":"2024-02-29T23:59:59.5+05:30"}`)
	f.Fuzz(func(t *testing.T, line string) {
		m, err := ParseWire([]byte(line))
		if err != nil {
			return
		}
		first, err := AppendWire(nil, m)
		if err != nil {
			t.Fatal(err)
		}
		again, err := ParseWire(first)
		if err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		if second, _ := AppendWire(nil, again); !bytes.Equal(again.Body(), m.Body()) || !sameJSON(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}

func sameJSON(a, b []byte) bool {
	x, _ := value.Parse(string(a))
	y, _ := value.Parse(string(b))
	return reflect.DeepEqual(x.Any(), y.Any())
}

func FuzzCanonicalName(f *testing.F) {
	for _, name := range []string{"x-api-id", "CONTENT-TYPE", "a b", "é-x", "", "a_b-1c"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got, want := CanonicalName(name), textproto.CanonicalMIMEHeaderKey(name); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestULID(t *testing.T) {
	if got := newULID(time.UnixMilli(1469918176385)).String(); got[:10] != "01ARYZ6S41" {
		t.Errorf("time part of %s", got)
	}
	var a Arena
	a.Reset()
	if first, second := a.New(nil).ID(), a.New(nil).ID(); first >= second {
		t.Errorf("%s came before %s", first, second)
	}
}

func TestCloneOutlivesItsArena(t *testing.T) {
	var a Arena
	fill := func(text string) *Message {
		a.Reset()
		m := a.New(nil)
		body, _ := m.Render(func(dst []byte, _ *Message) ([]byte, error) { return append(dst, text...), nil })
		m.SetBody(body)
		m.SetHeader("A", text)
		m.SetAttribute("a", value.String(text))
		m.JSON(nil)
		return m
	}
	fill("0")
	kept := fill("1").Clone()
	fill("2")
	attr, _ := kept.Attributes.Get("a")
	if digits, _ := kept.JSON(nil).Root().Digits(); digits+kept.Header.Get("A")+attr.Text() != "111" {
		t.Errorf("clone changed: %+v", kept)
	}
}
