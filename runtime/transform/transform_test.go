package transform

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform/form"
)

var errBroken = errors.New("broken")

func writes(text string) message.Render {
	return func(dst []byte, _ *message.Message) ([]byte, error) { return append(dst, text...), nil }
}

func breaks(dst []byte, _ *message.Message) ([]byte, error) { return append(dst, "half"...), errBroken }

func sample(body string) *message.Message {
	m := message.New([]byte(body))
	m.SetID("id-1")
	m.SetContentType("old/type")
	m.Source, m.ReceivedAt = "shop", time.Date(2026, 1, 2, 3, 4, 5, 6e8, time.UTC)
	m.Header = message.Header{{Name: "X-Old", Value: "1"}, {Name: "X-Kept", Value: "2"}}
	return m
}

func TestStepsThatReplaceTheBody(t *testing.T) {
	const envelope = `"datacontenttype":"old/type","id":"id-1","source":"shop","specversion":"1.0","time":"2026-01-02T03:04:05.6Z","type":"hikyaku.message"}`
	for _, c := range []struct {
		step                    Step
		body, want, contentType string
	}{
		{JQ(writes(`"a\nb"`), ""), "", `"a\nb"`, message.TypeJSON},
		{JQ(writes(`"a\nb"`), "application/ld+json"), "", `"a\nb"`, "application/ld+json"},
		{JQ(writes(`"a\nb"`), "text/plain"), "", "a\nb", "text/plain"},
		{JQ(writes(`""`), "text/plain"), "x", "", "text/plain"},
		{JQ(writes(`[1]`), "text/plain"), "", "[1]", "text/plain"},
		{Template(writes("new"), "text/csv"), "x", "new", "text/csv"},
		{ContentType("text/csv"), "x", "x", "text/csv"},
		{JSON(), ` {"b": 9007199254740993, "a": "<"}`, `{"a":"\u003c","b":9007199254740993}`, message.TypeJSON},
		{JSON(), "", "null", message.TypeJSON},
		{Text(), "x", "x", message.TypeText},
		{Base64Encode(), "a", "YQ==", message.TypeText},
		{Base64Decode(), " YQ==\n", "a", message.TypeBinary},
		{FormToJSON(form.ToJSON), "b=1&a=x+y%21&b=2&c", `{"a":"x y!","b":["1","2"],"c":""}`, message.TypeJSON},
		{CloudEvents(), `{"n": 20200219}`, `{"data":{"n":20200219},` + envelope, "application/cloudevents+json"},
		{CloudEvents(), "a", `{"data_base64":"YQ==",` + envelope, "application/cloudevents+json"},
	} {
		m := sample(c.body)
		err := c.step.Apply(t.Context(), m)
		if err != nil || m.BodyText() != c.want || m.ContentType() != c.contentType || m.Header.Get("Content-Type") != c.contentType {
			t.Errorf("got %q as %s with %v, %v; want %q as %s", m.Body(), m.ContentType(), m.Header, err, c.want, c.contentType)
		}
	}
}

func TestTemplateKeepsTheTypeOfTheOldBody(t *testing.T) {
	m := message.New([]byte("{}"))
	m.Sniff(message.SniffText)
	if err := Template(writes("text"), "").Apply(t.Context(), m); err != nil || m.ContentType() != message.TypeJSON || len(m.Header) > 0 {
		t.Errorf("got %s, %v, %v", m.ContentType(), m.Header, err)
	}
}

func TestAFailedStepChangesNothing(t *testing.T) {
	for want, step := range map[string]Step{
		"jq: broken":           JQ(breaks, ""),
		"template: broken":     Template(breaks, "a/b"),
		"header X-B: broken":   Headers([]string{"x-old"}, []HeaderValue{{"x-a", writes("1")}}, []HeaderValue{{"x-b", breaks}}),
		"header X-A: the val":  Headers(nil, []HeaderValue{{"x-a", writes("1\r\nX: 2")}}, nil),
		"codec json: the body": JSON(),
		"codec base64_decode":  Base64Decode(),
		"codec form_to_json":   FormToJSON(form.ToJSON),
	} {
		m := sample("%zz")
		before, _ := message.AppendWire(nil, m)
		err := step.Apply(t.Context(), m)
		if after, _ := message.AppendWire(nil, m); err == nil || !strings.HasPrefix(err.Error(), want) || !slices.Equal(before, after) {
			t.Errorf("%s: got %v and %s", want, err, after)
		}
	}
}

func TestDropsAndFilterErrors(t *testing.T) {
	filter := func(keep bool, err error) error {
		return Filter(func(*message.Message) (bool, error) { return keep, err }).Apply(t.Context(), sample(""))
	}
	if err := filter(true, nil); err != nil {
		t.Error(err)
	}
	if failure, ok := errors.AsType[*FilterError](filter(false, errBroken)); !ok || !errors.Is(failure, errBroken) {
		t.Errorf("got %v", failure)
	}
	for _, err := range []error{filter(false, nil), JQ(writes(""), "").Apply(t.Context(), sample(""))} {
		if !errors.Is(err, ErrDrop) || errors.Unwrap(err) != nil {
			t.Errorf("got %v", err)
		}
	}
}

func TestHeaderValuesSeeEarlierEdits(t *testing.T) {
	echo := func(name string) message.Render {
		return func(dst []byte, m *message.Message) ([]byte, error) {
			return append(dst, m.Header.Get(name)+"!"...), nil
		}
	}
	m := sample("")
	step := Headers([]string{"x-OLD"}, []HeaderValue{{"X-B", echo("X-A")}, {"x-a", echo("X-Old")}}, []HeaderValue{{"x-kept", echo("X-B")}})
	want := message.Header{{Name: "X-Kept", Value: "2"}, {Name: "X-A", Value: "!"}, {Name: "X-B", Value: "!!"}, {Name: "X-Kept", Value: "!!!"}}
	if err := step.Apply(t.Context(), m); err != nil || !slices.Equal(m.Header, want) {
		t.Errorf("got %v, %v", m.Header, err)
	}
}

func TestStepsDoNotAllocateInAnArena(t *testing.T) {
	var arena message.Arena
	body, steps := []byte(`{"b":[1],"a":2}`), []Step{JSON(), JQ(writes(`"a\n"`), "text/plain"), Base64Encode(), Base64Decode(), Template(writes("x"), "")}
	if n := testing.AllocsPerRun(100, func() {
		arena.Reset()
		m := arena.New(body)
		for _, step := range steps {
			if err := step.Apply(t.Context(), m); err != nil {
				t.Fatal(err)
			}
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
