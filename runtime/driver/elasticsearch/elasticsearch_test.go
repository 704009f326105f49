package elasticsearch

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var record = flag.Bool("record", false, "rewrite "+recording+" from a real server")

const recording = "testdata/opensearch.json"

// An exchange is a request, and what a real server answered.
type exchange struct {
	Request string `json:"request"`
	Status  int    `json:"status"`
	Answer  string `json:"answer"`
}

func describe(r *http.Request) (request, body string) {
	text, _ := io.ReadAll(r.Body)
	return fmt.Sprintf("%s %s\n%s", r.Method, r.URL, text), string(text)
}

func TestRecordedAnswers(t *testing.T) {
	text, err := os.ReadFile(recording)
	testkit.Must(t, err)
	var exchanges []exchange
	testkit.Must(t, json.Unmarshal(text, &exchanges))
	left := make(chan exchange, len(exchanges))
	for _, e := range exchanges {
		left <- e
	}
	close(left)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := <-left
		if request, _ := describe(r); request != e.Request {
			t.Errorf("got %s\nwhere the recording has %s", request, e.Request)
		}
		w.WriteHeader(e.Status)
		fmt.Fprint(w, e.Answer)
	}))
	defer server.Close()
	outcomes(t, server.URL)
}

func TestOpenSearch(t *testing.T) {
	server := testkit.StartOpenSearch(t)
	t.Run("outcomes", func(t *testing.T) {
		server.Ask("PUT", "/_index_template/stream", `{"index_patterns":["stream"],"data_stream":{}}`)
		server.Ask("PUT", "/_ingest/pipeline/mark", `{"processors":[{"set":{"field":"marked","value":true}}]}`)
		server.Ask("PUT", "/frozen", `{"settings":{"index.blocks.write":true}}`)
		server.Ask("PUT", "/full", `{"settings":{"index.blocks.read_only_allow_delete":true}}`)
		server.Ask("PUT", "/closed", "")
		server.Ask("POST", "/closed/_close", "")
		exchanges := recordOutcomes(t, server.URL)
		if *record {
			text, _ := json.MarshalIndent(exchanges, "", " ")
			testkit.Must(t, os.WriteFile(recording, append(text, '\n'), 0o600))
		}
		server.Ask("POST", "/docs,stream/_refresh", "")
		testkit.Contains(t, server.Ask("GET", "/stream/_count", ""), `"count":1,`)
		testkit.Contains(t, server.Ask("GET", "/docs/_search", ""), `"value":3,`, `{"n":9007199254740993}`, `"marked":true`, `{"n":5,"more":1}`)
	})
	indexes := 0
	drivertest.Run(t, func(*testing.T) drivertest.Pair {
		indexes++
		index := fmt.Sprint("suite-", indexes)
		return drivertest.Pair{
			Destination: func() driver.Destination {
				return wrapping{New(settings.Elasticsearch{URL: server.URL, Index: settings.Template{Text: index}}).(*destination)}
			},
			Source:    drivertest.Stored(func() map[string]string { return stored(server, index) }),
			Interrupt: func() { server.Crash(); server.AwaitShards() },
			ID:        true, Servers: []string{"BrokerProcess"},
		}
	})
}

// wrapping makes a document of each of the suite's bodies.
type wrapping struct{ *destination }

func (w wrapping) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	return w.destination.Send(ctx, wrap(m))
}

func (w wrapping) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	var wrapped []*message.Message
	for _, m := range msgs {
		wrapped = append(wrapped, wrap(m))
	}
	w.destination.SendBatch(ctx, wrapped, errs)
}

func wrap(m *message.Message) *message.Message {
	m = m.Clone()
	m.SetBody(fmt.Appendf(nil, `{"body":%s}`, value.AppendString(nil, m.BodyText())))
	return m
}

func stored(server *testkit.OpenSearch, index string) map[string]string {
	var answer struct {
		Hits struct {
			Hits []struct {
				ID     string                `json:"_id"`
				Source struct{ Body string } `json:"_source"`
			}
		}
	}
	server.Ask("POST", "/"+index+"/_refresh", "")
	_ = json.Unmarshal([]byte(server.Ask("GET", "/"+index+"/_search?size=1000", "")), &answer) // it may be down
	bodies := map[string]string{}
	for _, hit := range answer.Hits.Hits {
		bodies[hit.ID] = hit.Source.Body
	}
	return bodies
}

func recordOutcomes(t *testing.T, url string) (exchanges []exchange) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, body := describe(r)
		forward, _ := http.NewRequest(r.Method, url+r.URL.String(), strings.NewReader(body))
		forward.Header.Set("Content-Type", r.Header.Get("Content-Type"))
		answer, err := http.DefaultClient.Do(forward)
		if err != nil {
			t.Error(err)
			return
		}
		defer answer.Body.Close()
		text, _ := io.ReadAll(answer.Body)
		exchanges = append(exchanges, exchange{request, answer.StatusCode, string(text)})
		w.WriteHeader(answer.StatusCode)
		fmt.Fprint(w, string(text))
	}))
	outcomes(t, proxy.URL)
	proxy.Close()
	return exchanges
}

// outcomes sends batches. Each item is an id, a body and the start of its outcome, with bars between them.
func outcomes(t *testing.T, url string) {
	const event = `{"@timestamp":"2026-01-01T00:00:00Z"}`
	for _, batch := range []struct {
		index, action, pipeline string
		items                   []string
	}{
		{"docs", "", "", []string{"a|{\n \"n\": 9007199254740993\n}|ok", `b|{"n":"text"}|bad: status 400: mapper_parsing_exception: failed to parse field [n]`,
			`c|plain|bad: the body is not a JSON object`, `"}}` + "\n" + `|{"n":5}|ok`, `a|{"n":1}|ok`, `gone|{"n":1}|ok`}},
		{"docs", "index", "mark", []string{`d|{"n":2}|ok`}},
		{"docs", "update", "", []string{`"}}` + "\n" + `|{"more":1}|ok`, `new|{"n":3}|ok`}},
		{"docs", "delete", "", []string{"gone||ok", "new||ok", "never||ok"}},
		{"stream", "", "", []string{"a|" + event + "|ok", "a|" + event + "|ok", `b|{}|bad: status 400`}},
		{"stream", "index", "", []string{"c|" + event + "|refusal: status 400"}},
		{"docs", "", "missing", []string{"e|{}|refusal: status 400"}},
		{"closed", "", "", []string{"a|{}|refusal: status 400: index_closed_exception"}},
		{"frozen", "", "", []string{"a|{}|refusal: status 403: cluster_block_exception"}},
		{"full", "", "", []string{"a|{}|rate_limited: status 429: cluster_block_exception"}},
		{"Upper", "", "", []string{"a|{}|bad: status 400: invalid_index_name_exception"}},
	} {
		d := drivertest.Open(t, New(settings.Elasticsearch{URL: url, Index: settings.Template{Text: batch.index}, Action: batch.action, Pipeline: batch.pipeline}))
		var msgs []*message.Message
		for _, item := range batch.items {
			parts := strings.Split(item, "|")
			m := message.New([]byte(parts[1]))
			m.SetID(parts[0])
			msgs = append(msgs, m)
		}
		errs := make([]error, len(msgs))
		d.(driver.Merger).SendBatch(t.Context(), msgs, errs)
		for i, item := range batch.items {
			if got := outcome(errs[i]); !strings.HasPrefix(got, strings.Split(item, "|")[2]) {
				t.Errorf("%s %s %q: got %s", batch.action, batch.index, item, got)
			}
		}
	}
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	e := driver.Classify(err)
	kind := e.Class.String()
	if e.Refusal {
		kind = "refusal"
	} else if e.Class == driver.Permanent {
		kind = "bad"
	}
	return kind + ": " + driver.Explain(err)
}

func TestOtherAnswers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, body := describe(r)
		switch user, password, _ := r.BasicAuth(); {
		case r.Header.Get("Authorization") == "ApiKey key":
			fmt.Fprint(w, "<html>a dashboard</html>")
		case user != "u" || password != "p:@":
			w.WriteHeader(http.StatusUnauthorized)
		case len(body) > 1000:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		default:
			fmt.Fprintf(w, `{"items":[%s]}`, strings.Repeat(`,{"create":{"status":201}}`, strings.Count(body, "\n")/2)[1:])
		}
	}))
	defer server.Close()
	open := func(s settings.Elasticsearch) driver.Destination {
		s.URL, s.Index.Text = server.URL, "docs"
		return drivertest.Open(t, New(s))
	}
	drivertest.WantRefusal(t, drivertest.Deliver(t, open(settings.Elasticsearch{}), "{}"), "[401 4xx]")
	dashboard := open(settings.Elasticsearch{APIKey: "key"})
	drivertest.WantError(t, drivertest.Deliver(t, dashboard, "{}"), "transient []")
	testkit.Contains(t, outcome(dashboard.(driver.Checker).Check(t.Context(), "")), "neither Elasticsearch nor OpenSearch")

	msgs := []*message.Message{drivertest.Message("{}"), drivertest.Message(`{"a":"` + strings.Repeat("x", 1000) + `"}`), drivertest.Message("{}")}
	errs := make([]error, len(msgs))
	open(settings.Elasticsearch{Username: "u", Password: "p:@"}).(driver.Merger).SendBatch(t.Context(), msgs, errs)
	testkit.Contains(t, fmt.Sprint(errs), "[<nil> status 413 <nil>]")
}
