package kafka

import (
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// fill writes rounds of one record for each key. A record's value is its key and its round.
func fill(t *testing.T, c *kafkatest.Cluster, keys, rounds int) {
	var records []*kgo.Record
	for key := range keys {
		for round := range rounds {
			records = append(records, &kgo.Record{Topic: "events", Key: fmt.Append(nil, key), Value: fmt.Append(nil, key, round)})
		}
	}
	testkit.Must(t, client(t, c).ProduceSync(t.Context(), records...).FirstErr())
}

func wantOrder(t *testing.T, where string, values []string) {
	t.Helper()
	next := map[int]int{}
	for _, text := range values {
		var key, round int
		if _, err := fmt.Sscan(text, &key, &round); err != nil || round != next[key] {
			t.Fatalf("%s got %q in place of round %d", where, text, next[key])
		}
		next[key]++
	}
}

// A recorder is a receiver whose requests end in any order.
type recorder struct {
	down atomic.Bool

	mu       sync.Mutex
	lines    map[string][]string // by path
	requests map[string]int
}

func newRecorder(t *testing.T) (*recorder, string) {
	r := &recorder{lines: map[string][]string{}, requests: map[string]int{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	return r, server.URL
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	time.Sleep(time.Duration(crc32.ChecksumIEEE(body)%2000) * time.Microsecond)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests[request.URL.Path]++
	if r.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	r.lines[request.URL.Path] = append(r.lines[request.URL.Path], strings.Split(strings.TrimSpace(string(body)), "\n")...)
}

func (r *recorder) got(path string) (lines []string, requests int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines[path]), r.requests[path]
}

func (r *recorder) await(t *testing.T, path string, n int) (lines []string, requests int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(n, " lines at ", path), func() bool {
		lines, requests = r.got(path)
		return len(lines) >= n
	})
	return lines, requests
}

func TestKeysKeepTheirOrderByDefault(t *testing.T) {
	t.Parallel()
	const keys, rounds = 10, 300
	c := kafkatest.Start(t, 3)
	testkit.Must(t, c.CreateTopic("copies", 3, nil))
	fill(t, c, keys, rounds)
	sink, url := newRecorder(t)
	rig.Build(t, `
version: 1
name: ordered
sources: [{name: in, `+brokers+`topic: events, group: relays, start: earliest}]
destinations:
  - {name: copy, `+brokers+`topic: copies, key: '{{index .attributes "kafka.key"}}'}
  - {name: keyless, `+brokers+`topic: keyless, key: '{{.headers.Missing}}'}
  - {name: single, type: http, url: "{{env.SINK}}/single"}
  - {name: batched, type: http, url: "{{env.SINK}}/batched", batch: {max_messages: 70, max_wait: 50ms}}
routes: [{name: all, from: [in], to: [copy, keyless, single, batched]}]
server: {admin: {disabled: true}}
`).Start(t, rig.Options{Env: rig.Env{"BROKER": c.Address, "SINK": url}})
	testkit.Must(t, c.CreateTopic("keyless", 1, nil))
	for _, topic := range []string{"copies", "keyless"} {
		var values []string
		for _, r := range read(t, c, topic, keys*rounds) {
			values = append(values, string(r.Value))
			if (r.Key == nil) != (topic == "keyless") {
				t.Fatalf("a record of %s has the key %q", topic, r.Key)
			}
		}
		wantOrder(t, topic, values)
	}
	lines, _ := sink.await(t, "/single", keys*rounds)
	wantOrder(t, "http", lines)
	lines, requests := sink.await(t, "/batched", keys*rounds)
	wantOrder(t, "the batches", lines)
	if requests >= rounds {
		t.Errorf("%d batches show that the messages of a key do not share one", requests)
	}
}

// The first replica has a backlog that it cannot send when the second takes a partition over.
func TestOnlyTheOwnerSendsAPartition(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string][2]string{"by key": {}, "in batches": {"", "batch: {max_wait: 50ms}, "}, "by partition": {"ordering: {}, "}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const count, rounds = 8, 50
			c := kafkatest.Start(t, 2)
			fill(t, c, count, rounds)
			sink, url := newRecorder(t)
			sink.down.Store(true)
			relay := rig.Build(t, `
version: 1
name: replicas
sources: [{name: in, `+brokers+keys[0]+`topic: events, group: relays, start: earliest}]
destinations: [{name: out, type: http, `+keys[1]+`url: "{{env.SINK}}", retry: {backoff: 10ms, max_backoff: 100ms}}]
routes: [{name: all, from: [in], to: [out]}]
server: {admin: {disabled: true}}
`)
			for _, path := range []string{"/a", "/b"} {
				relay.Start(t, rig.Options{Env: rig.Env{"BROKER": c.Address, "SINK": url + path}})
				testkit.Eventually(t, "an attempt at "+path, func() bool {
					_, requests := sink.got(path)
					return requests > 0
				})
			}
			sink.down.Store(false)
			var a, b []string
			testkit.Eventually(t, "all records", func() bool {
				a, _ = sink.got("/a")
				b, _ = sink.got("/b")
				return len(a) > 0 && len(b) > 0 && len(a)+len(b) >= count*rounds
			})
			wantOrder(t, "the two replicas together", append(a, b...))
		})
	}
}

// If each batch waited out max_wait, this would take minutes.
func TestBusyKeyOnDiskDoesNotWaitForBatchesToFill(t *testing.T) {
	t.Parallel()
	const keys, rounds = 2, 100
	c := kafkatest.Start(t, 1)
	fill(t, c, keys, rounds)
	sink, url := newRecorder(t)
	rig.Build(t, `
version: 1
name: on-disk
sources: [{name: in, `+brokers+`topic: events, group: relays, start: earliest}]
destinations: [{name: out, type: http, url: "{{env.SINK}}/out", batch: {max_wait: 2s}}]
routes: [{name: all, from: [in], to: [out]}]
buffer: {type: disk, path: buffer}
server: {admin: {disabled: true}}
`).Start(t, rig.Options{Env: rig.Env{"BROKER": c.Address, "SINK": url}})
	lines, _ := sink.await(t, "/out", keys*rounds)
	wantOrder(t, "the batches", lines)
}
