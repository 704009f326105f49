// Package frozen holds a relay that is built today to what earlier releases stored.
//
// In testdata/v1, the buffer, the dead letters and the Redis commands are what the
// relay of hikyaku.yaml left when it was killed, with its ledger down, its worker
// hanging and its crm refusing. Never edit those or write them again.
package frozen

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestVersion1(t *testing.T) {
	redis := redistest.Standalone(t)
	for line := range bytes.Lines(read(t, "redis.jsonl")) {
		var command []any
		testkit.Must(t, json.Unmarshal(line, &command))
		testkit.Must(t, redis.Masters[0].Admin.Do(t.Context(), command...).Err())
	}
	packed, err := gzip.NewReader(bytes.NewReader(read(t, "buffer.db.gz")))
	testkit.Must(t, err)
	buffer, err := io.ReadAll(packed)
	testkit.Must(t, err)

	binary := rig.Build(t, string(read(t, "hikyaku.yaml")))
	peer := rig.NewSink(t, rig.Reply{Body: `{"tier":"gold"}`})
	relay := binary.Start(t, rig.Options{
		Files: map[string]string{"buffer.db": string(buffer)},
		Env: rig.Env{
			"KEY": "new-key", "PEER": peer.URL,
			"REDIS": redis.Settings.Addr, "REDIS_USER": redistest.User, "REDIS_PASSWORD": redistest.Password,
		},
	})

	// sent returns the key, secret, type and body of each request to path.
	sent := func(path string) (all []string) {
		for _, r := range peer.Requests() {
			if r.Target == path {
				all = append(all, fmt.Sprint(r.Header["Idempotency-Key"], r.Header["X-Key"], r.Header["Content-Type"], r.Body))
			}
		}
		return all
	}

	t.Run("buffer", func(t *testing.T) {
		peer.Await(5)
		equal(t, sent("/ledger"),
			`[pay-1] [new-key] [application/json]{"account":"a","card":"[redacted]","n":1}`,
			`[pay-2] [new-key] [application/json]{"account":"a","card":"[redacted]","n":2}`,
			`[pay-3] [new-key] [application/json]{"account":"a","card":"[redacted]","n":3}`)
		equal(t, slices.Sorted(slices.Values(sent("/worker"))),
			`[job-1] [] [application/json]{"job": 1, "big": 9007199254740993}`, "[job-2] [] [text/plain]café\ttext")
		relay.AwaitMetric("hikyaku_buffer_bytes", 0)
		equal(t, rig.Lines(relay.Stdout())) // it had the jobs before the kill
	})

	t.Run("dead letters", func(t *testing.T) {
		var results []string
		for line := range strings.Lines(rig.Post(t, relay.Admin()+"/v1/dlq/replay", string(read(t, "dead.jsonl"))).Body) {
			var r struct{ ID, Status string }
			testkit.Must(t, json.Unmarshal([]byte(line), &r))
			results = append(results, r.ID+" "+r.Status)
		}
		equal(t, results, "form-1 delivered", "form-2 delivered", "form-3 delivered", "checked-1 dead_lettered")
		equal(t, sent("/crm"),
			`[form-1] [new-key] [application/json]{"name":"é<b>","n":1.10}`, "[form-2] [new-key] [text/plain]two\nlines",
			"[form-3] [new-key] [application/octet-stream]\xff\x00\xfe")
		testkit.Contains(t, relay.Read("dead.jsonl"), `"body":{"no":"id"}`, `"reason":"schema"`)
	})

	// printed posts a body, and returns the line that the relay writes for it.
	printed := func(t *testing.T, source, body string) string {
		before := len(rig.Lines(relay.Stdout()))
		testkit.Contains(t, rig.Post(t, relay.URL(source)+"/"+source, body, "Authorization", "Bearer new-key", "X-Kind", "a").Body, `"delivered"`)
		return relay.AwaitOutput(before + 1)[before]
	}

	t.Run("redis", func(t *testing.T) {
		testkit.Contains(t, rig.Post(t, relay.URL("tickets")+"/tickets", `{"ticket":"t-1"}`).Body, `"duplicate"`)
		// Both customers' tickets went to shipping, and the first was then corrected.
		equal(t, []string{
			printed(t, "tickets", `{"ticket":"t-3","customer":"c-1","text":"any news?"}`),
			printed(t, "tickets", `{"ticket":"t-4","customer":"{c 2%}","text":"any news?"}`),
		}, "billing: any news?", "shipping: any news?")
		testkit.Contains(t, rig.Post(t, relay.Admin()+"/v1/feedback", `{"msg_id":"t-2","correct":"billing"}`).Body,
			`"key":"{c 2%}"`, "the courier lost my parcels", `"correct":["billing"]`)
	})

	if result := relay.Stop(); result.Status != 0 {
		t.Errorf("the relay ended with status %d", result.Status)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata/v1", name))
	testkit.Must(t, err)
	return data
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}
