package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/pgtest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var quickly = settings.Reconnect{Backoff: 10 * time.Millisecond, MaxBackoff: 100 * time.Millisecond}

func source(db *pgtest.Database) driver.Source {
	return Source(settings.PostgresInput{URL: db.URL, Table: "outbox", OrderBy: "id", Interval: 10 * time.Millisecond, Prefetch: 50, Reconnect: quickly})
}

// bodyColumn is a source whose messages are the column body of its rows.
type bodyColumn struct{ driver.Source }

func (b bodyColumn) Run(ctx context.Context, in driver.Intake) error {
	return b.Source.Run(ctx, bodyIntake{in})
}

type bodyIntake struct{ driver.Intake }

func (in bodyIntake) Admit(ctx context.Context, b *driver.Batch) error {
	for _, m := range b.Messages {
		body, _ := m.JSON(nil).Root().Get("body")
		m.SetBody([]byte(body.Text()))
	}
	return in.Intake.Admit(ctx, b)
}

func TestSuite(t *testing.T) {
	server := pgtest.Start(t)
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		db := server.NewDatabase(t, "create table outbox (id bigserial primary key, body varchar(10000))")
		args := func(dst []byte, m *message.Message) ([]byte, error) {
			return append(value.AppendString(append(dst, '['), m.BodyText()), ']'), nil
		}
		return drivertest.Pair{
			Source: func() driver.Source { return bodyColumn{source(db)} },
			Destination: func() driver.Destination {
				return Destination(settings.PostgresOutput{URL: db.URL, SQL: "insert into outbox (body) values ($1)"}, args)
			},
			Interrupt: server.Restart, Redelivers: true, Broker: &drivertest.Broker{Type: "postgres", TooLarge: 10001},
		}
	})
}

func TestOnOneServer(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range map[string]func(*testing.T, *pgtest.Server){
		"values": values, "bad rows": badRows, "faults of the server": serverFaults, "passwords": passwords,
		"late commits and updates": lateCommits, "a failed row": failedRow, "a refused row": refusedRow, "unfit tables": unfitTables, "lookups": lookups,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

// sender returns what sends bodies, which are the args themselves, in one batch.
func sender(t *testing.T, url, sql string) func(bodies ...string) []error {
	body := func(dst []byte, m *message.Message) ([]byte, error) { return append(dst, m.Body()...), nil }
	out := drivertest.Open(t, Destination(settings.PostgresOutput{URL: url, SQL: sql}, body))
	return func(bodies ...string) []error {
		var msgs []*message.Message
		for _, body := range bodies {
			msgs = append(msgs, drivertest.Message(body))
		}
		errs := make([]error, len(msgs))
		out.(driver.BatchSender).SendBatch(t.Context(), msgs, errs)
		return errs
	}
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func values(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create table t (n numeric, s text, j jsonb, a text[], b bytea, ok bool)")
	send := sender(t, db.URL, "insert into t values ($1, $2, $3, $4, $5, $6)")
	testkit.Must(t, errors.Join(send(
		`[12345678901234567890.10, "'); drop table t; --\u00e9", {"n":9007199254740993}, ["a\"b","c\\",null,"NULL"], "\\x41", true]`,
		`["7", "", "text", [], "", null]`, `[null, {"a":[1]}, null, [[1],[2]], null, false]`)...))
	want(t, db.Query("select n, quote_nullable(s), j, to_json(a), b, ok from t"),
		`12345678901234567890.10|'''); drop table t; --é'|{"n": 9007199254740993}|["a\"b","c\\",null,"NULL"]|\x5c783431|t
7|''|"text"|[]|\x|
|'{"a":[1]}'||[["1"],["2"]]||f`)
	want(t, db.Query("select count(distinct xmin::text) from t"), "1")
}

func badRows(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create table t (place serial, n int unique deferrable initially deferred)")
	send := sender(t, db.URL, "insert into t (n) values ($1)")
	errs := send(`[1]`, `["private"]`, `[2]`, `[1]`, `[3,4]`, `{}`, `[5]`, `[3000000000]`)
	want(t, db.Query("select string_agg(n::text, ' ' order by place) from t"), "1 2 5")
	testkit.Must(t, errors.Join(errs[0], errs[2], errs[6]))
	for i, failure := range map[int]string{1: "postgres:22P02", 3: "postgres:23505", 4: "template", 5: "template", 7: "postgres:22003"} {
		drivertest.WantError(t, errs[i], "permanent ["+failure+"]")
	}
	want(t, errs[1].Error(), "the server refused the values (SQLSTATE 22P02)")
	testkit.Contains(t, driver.Explain(errs[1]), `invalid input syntax for type integer: "private"`)
	db.Exec("alter table t alter n type bigint")
	testkit.Must(t, send(`[3000000000]`)[0])
	for _, sql := range []string{"select $1::tsquery", "select to_tsquery('simple', $1)"} {
		errs = sender(t, db.URL, sql)(`["a"]`, `["private & & b"]`)
		testkit.Must(t, errs[0])
		drivertest.WantError(t, errs[1], "permanent [postgres:42601]")
		want(t, errs[1].Error(), "the server refused the values (SQLSTATE 42601)")
	}
}

func serverFaults(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create function deadlock(int) returns int language plpgsql as 'begin raise deadlock_detected; end'")
	send := sender(t, db.URL, "insert into t values ($1)")
	drivertest.WantError(t, send(`[1]`)[0], "transient [postgres:42P01]")
	db.Exec("create table t (n int)")
	testkit.Must(t, send(`[1]`)[0])
	db.Exec("drop table t")
	drivertest.WantError(t, send(`[1]`, `[2]`)[1], "transient [postgres:42P01]")
	db.Exec("create table t (n int)")
	drivertest.WantError(t, sender(t, db.URL+"?default_transaction_read_only=on", "insert into t values ($1)")(`[1]`)[0], "transient [postgres:25006]")
	drivertest.WantError(t, sender(t, db.URL, "select deadlock($1)")(`[1]`)[0], "transient [postgres:40P01]")
	drivertest.WantError(t, sender(t, db.URL, "insert into t values ($1), ('typo')")(`[1]`)[0], "transient [postgres:22P02]")
}

func passwords(t *testing.T, server *pgtest.Server) {
	for _, text := range []string{
		"relay:hunter2@ADDR/postgres", "relay:a@hunter2@ADDR/postgres", "relay@ADDR/postgres?password=hunter2", "relay:hunter2%@ADDR/postgres",
		"relay:hunter2@ADDR/postgres?sslmode=maybe", "relay@ADDR/postgres?password=hunter2&connect_timeout=x", "relay@ADDR/postgres?password=hunter2%",
		"localhost:1/hunter2@ADDR/postgres", "localhost:1?hunter2@ADDR/postgres", "localhost:1#hunter2@ADDR/postgres",
	} {
		out := Destination(settings.PostgresOutput{URL: "postgres://" + strings.Replace(text, "ADDR", server.Addr, 1), SQL: "select 1"}, nil)
		err := out.Open(drivertest.Host(t, "out"))
		if err == nil {
			err = errors.Join(out.(driver.Checker).Check(t.Context(), ""), out.Close())
		}
		if err == nil || strings.Contains(driver.Explain(err), "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func lateCommits(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, `create table outbox (id int, "Of" text, n numeric, primary key ("Of", id))`)
	slow := db.Connect()
	defer slow.Close(t.Context())
	_, err := slow.Exec(t.Context(), "begin; insert into outbox values (1, 'a,b', 0.10)")
	testkit.Must(t, err)
	db.Exec("insert into outbox values (2, 'a', 1)")
	in := drivertest.NewIntake()
	drivertest.Start(t, source(db), in)
	first := in.Next(t)
	db.Exec("update outbox set n = 2 where id = 2")
	first.Ack()
	updated := in.Next(t)
	updated.Ack()
	want(t, updated.BodyText(), `{"id":2,"Of":"a","n":2}`)
	if updated.ID() == first.ID() {
		t.Errorf("both versions have the id %s", first.ID())
	}
	_, err = slow.Exec(t.Context(), "commit")
	testkit.Must(t, err)
	late := in.Next(t)
	late.Ack()
	want(t, late.BodyText(), `{"id":1,"Of":"a,b","n":0.10}`)
	db.Await("select count(*) from outbox", "0")
}

func failedRow(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create table outbox (id int primary key); insert into outbox values (3), (1), (2)")
	in := drivertest.NewIntake()
	drivertest.Start(t, source(db), in)
	one, two, three := in.Next(t), in.Next(t), in.Next(t)
	one.Ack()
	two.Nack()
	three.Ack()
	for _, body := range []string{`{"id":2}`, `{"id":3}`} {
		a := in.Next(t)
		a.Ack()
		want(t, a.BodyText(), body)
	}
	db.Await("select count(*) from outbox", "0")
}

// busyOnce refuses the first batch that it is given.
type busyOnce struct {
	driver.Intake
	refused bool
}

func (in *busyOnce) Admit(ctx context.Context, b *driver.Batch) error {
	if in.refused {
		return in.Intake.Admit(ctx, b)
	}
	in.refused = true
	b.Reset()
	return driver.ErrBusy
}

// refusing is a source whose first message is refused.
type refusing struct{ driver.Source }

func (r refusing) Run(ctx context.Context, in driver.Intake) error {
	return r.Source.Run(ctx, &busyOnce{Intake: in})
}

func refusedRow(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create table outbox (id int primary key); insert into outbox values (1), (2)")
	in := drivertest.NewIntake()
	drivertest.Start(t, refusing{source(db)}, in)
	for _, body := range []string{`{"id":1}`, `{"id":2}`} {
		a := in.Next(t)
		a.Ack()
		want(t, a.BodyText(), body)
	}
}

func unfitTables(t *testing.T, server *pgtest.Server) {
	for schema, problem := range map[string]string{
		"": `"outbox" does not exist`, "create table outbox (id int)": "has no primary key", "create table outbox (n int primary key)": "column t.id does not exist",
	} {
		s := source(server.NewDatabase(t, schema))
		testkit.Must(t, s.Open(drivertest.Host(t, "in")))
		testkit.Contains(t, fmt.Sprint(s.(driver.Checker).Check(t.Context(), "")), problem)
	}
}

func lookups(t *testing.T, server *pgtest.Server) {
	db := server.NewDatabase(t, "create table plans (id int, found numeric); insert into plans values (1, 9.90), (2, 0), (2, 0)")
	rows, err := loadQuery(settings.Table{URL: db.URL, SQL: "select * from plans where id = $1; -- one\n", Cache: time.Hour}.WithDefaults())
	testkit.Must(t, err)
	defer rows.Close()
	find := func(key string) string {
		row, found, err := rows.Find(t.Context(), key)
		if failed, ok := errors.AsType[driver.ServiceError](err); ok {
			return failed.Failure().Class.String()
		}
		return fmt.Sprint(string(appendJSON(nil, row)), " ", found, " ", err)
	}
	want(t, find("1"), `{"id":1,"found":9.90} true <nil>`)
	want(t, find("2"), "null false several rows have the key")
	want(t, find("3"), "null false <nil>")
	want(t, find("1 or true"), "permanent")
	db.Exec("insert into plans values (3, 1)")
	server.Kill()
	want(t, find("1"), `{"id":1,"found":9.90} true <nil>`)
	want(t, find("3"), "transient")
	server.Resume()
	want(t, find("3"), `{"id":3,"found":1} true <nil>`)
}
