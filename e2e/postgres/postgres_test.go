// Package postgres tests built relays against a real PostgreSQL server.
package postgres

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/kafkatest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/pgtest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const noAdmin = "server: { admin: { disabled: true } }\n"

func example(t *testing.T, path string) string {
	text, err := os.ReadFile("../../examples/" + path)
	testkit.Must(t, err)
	return string(text)
}

func TestOutboxToKafkaWithTwoReplicas(t *testing.T) {
	server, kafka := pgtest.Start(t), kafkatest.Start(t, 4)
	db := server.NewDatabase(t, example(t, "outbox/schema.sql"))
	relay := rig.Build(t, example(t, "outbox/hikyaku.yaml")+noAdmin)
	options := rig.Options{Env: rig.Env{"DATABASE_URL": db.URL, "KAFKA_BROKER": kafka.Address}}
	const keys, rounds = 40, 50
	written := 0
	write := func() {
		db.Exec(fmt.Sprintf("insert into outbox (aggregate, type, payload) select k, 'step', to_jsonb(n) "+
			"from generate_series(%d, %d) n, generate_series(1, %d) k order by n", written+1, written+rounds, keys))
		written += rounds
	}
	const slots, left = "select count(*) from pg_locks where locktype = 'advisory' and mode = 'ExclusiveLock' group by pid", "select count(*) from outbox"

	first := relay.Start(t, options)
	write()
	second := relay.Start(t, options)
	write()
	db.Await(slots, "32\n32")
	write()
	db.Await(left, "0")
	calm := written // until here, nothing may repeat
	write()
	server.Restart()
	db.Await(slots, "32\n32")
	write()
	first.Kill()
	write()
	db.Await(left, "0")
	if result := second.Stop(); result.Status != 0 || strings.Contains(result.Stderr+first.Log(), "word") {
		t.Errorf("the replica ended with status %d and the log\n%s", result.Status, result.Stderr)
	}

	consumer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Address), kgo.ConsumeTopics("events"))
	testkit.Must(t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	reached := map[string]int{}
	for seen := 0; seen < keys*written; {
		fetches := consumer.PollFetches(ctx)
		testkit.Must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			var n int
			_, err := fmt.Sscan(string(r.Value), &n)
			testkit.Must(t, err)
			if key := string(r.Key); n == reached[key]+1 {
				reached[key] = n
				seen++
			} else if n > reached[key] || n <= calm {
				t.Fatalf("key %s has %d after %d", key, n, reached[key])
			}
		}
	}
}

func TestMailEvents(t *testing.T) {
	server := pgtest.Start(t)
	db := server.NewDatabase(t, example(t, "mail-events/schema.sql"))
	p := rig.Build(t, example(t, "mail-events/hikyaku.yaml")+noAdmin).Start(t, rig.Options{
		Env: rig.Env{"DATABASE_URL": db.URL, "WEBHOOK_TOKEN": "a-token", "LISTEN": "127.0.0.1:0"},
	})
	post := func(events ...string) int {
		return rig.Post(t, p.URL("provider")+"/events", "["+strings.Join(events, ",")+"]", "Authorization", "Bearer a-token").Code
	}
	event := func(id, kind, at string) string {
		return fmt.Sprintf(`{"id":%q,"email":"o'hara@example.com","event":%q,"timestamp":%s}`, id, kind, at)
	}
	const rows = "select id, email, extract(epoch from at)::int from mail_failures order by id"

	code := post(event("a", "bounce", "1"), event("b", "open", "2"), event("c", "bounce", `"noon"`), event("d", "dropped", "4"))
	if got := db.Query(rows); code/100 != 2 || got != "a|o'hara@example.com|1\nd|o'hara@example.com|4" {
		t.Errorf("the answer is %d, and the table has\n%s", code, got)
	}
	server.Kill()
	again := []string{event("a", "bounce", "1"), event("e", "spamreport", "5")}
	if code := post(again...); code != http.StatusServiceUnavailable {
		t.Errorf("with the server down, the answer is %d", code)
	}
	server.Resume()
	testkit.Eventually(t, "the array to be taken", func() bool { return post(again...)/100 == 2 })
	db.Await("select string_agg(id, '' order by id) from mail_failures", "ade")
	refused := rig.Lines(p.Read("refused.jsonl"))
	if len(refused) != 1 {
		t.Fatalf("the dead letters are %q", refused)
	}
	testkit.Contains(t, refused[0], "22P02", "invalid input syntax for type double precision", "noon")
}

func TestTables(t *testing.T) {
	server := pgtest.Start(t)
	db := server.NewDatabase(t, "create table plans (id text, seats int); insert into plans values ('pro', 10)")
	relay := rig.Build(t, `
version: 1
name: tables
tables:
  - { name: sites, file: sites.csv, key: device }
  - { name: plans, url: "{{env.DB}}", sql: "select seats from plans where id = $1" }
sources: [{ name: in, type: stdin }]
destinations: [{ name: out, type: stdout, format: body }]
routes:
  - name: all
    from: [in]
    transforms:
      - lookup: { table: sites, key: "{{.json.device}}", into: site }
      - lookup: { table: plans, key: "{{.json.site.plan}}", into: plan, on_missing: drop }
      - template: "{{.json.site.town}} {{.json.plan.seats}}"
    to: [out]
`+noAdmin)
	options := rig.Options{Env: rig.Env{"DB": db.URL}}
	if result := relay.Run(t, options); result.Status == 0 || !strings.Contains(result.Stderr, "sites.csv") {
		t.Errorf("with no file, the relay ended with status %d and the log\n%s", result.Status, result.Stderr)
	}
	options.Files = map[string]string{"sites.csv": "device,town,plan\n1,Lyon,pro\n2,Graz,none\n"}
	p := relay.Start(t, options)
	send := func(device int) {
		_, err := fmt.Fprintf(p.Stdin, `{"device":%d}`+"\n", device)
		testkit.Must(t, err)
	}
	send(2)
	send(1)
	p.AwaitOutput(1)
	p.Append("sites.csv", "3,Oslo,pro\n")
	p.Signal(syscall.SIGHUP)
	p.AwaitLog("reloaded")
	p.Append("sites.csv", "1,Bern,pro\n")
	p.Signal(syscall.SIGHUP)
	p.AwaitLog("lines 2 and 5 have the same device")
	server.Kill()
	send(3)
	p.AwaitLog("lookup in plans")
	server.Resume()
	if got := fmt.Sprint(p.AwaitOutput(2)); got != "[Lyon 10 Oslo 10]" {
		t.Errorf("got %s", got)
	}
}
