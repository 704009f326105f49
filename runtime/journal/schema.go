package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

var errNotOurs = errors.New("it cannot be used by this relay")

// migrations[n] takes the schema from version n to n+1. One that has been released never changes.
//
// Times are nanoseconds since 1970, a status is an event.Status, a message is a
// message.AppendRecord, routes is JSON, and attempts is lines of JSON.
var migrations = []string{`
CREATE TABLE journal_events (
	seq {key} PRIMARY KEY, id TEXT NOT NULL, source TEXT NOT NULL, received BIGINT NOT NULL, status INTEGER NOT NULL,
	size BIGINT NOT NULL, has_body INTEGER NOT NULL, error TEXT NOT NULL, routes TEXT NOT NULL, message {blob});
CREATE INDEX journal_events_id ON journal_events (id, seq);
CREATE INDEX journal_events_status ON journal_events (status, seq);
CREATE INDEX journal_events_source ON journal_events (source, seq);
CREATE TABLE journal_deliveries (
	seq BIGINT NOT NULL, slot BIGINT NOT NULL, route TEXT NOT NULL, destination TEXT NOT NULL, customer TEXT NOT NULL, part TEXT NOT NULL,
	status INTEGER NOT NULL, error TEXT NOT NULL, detail TEXT NOT NULL, attempts TEXT NOT NULL, PRIMARY KEY (seq, slot)) {clustered};
CREATE INDEX journal_deliveries_destination ON journal_deliveries (destination, seq);
CREATE INDEX journal_deliveries_customer ON journal_deliveries (customer, seq) WHERE customer <> '';
CREATE TABLE journal_letters (
	seq BIGINT NOT NULL, slot BIGINT NOT NULL, route TEXT NOT NULL, destination TEXT NOT NULL, customer TEXT NOT NULL,
	reason TEXT NOT NULL, cause TEXT NOT NULL, written BIGINT NOT NULL, message {blob} NOT NULL, PRIMARY KEY (seq, slot));
CREATE INDEX journal_letters_group ON journal_letters (destination, route, reason, cause, seq, written);
CREATE TABLE journal_resends (
	seq BIGINT NOT NULL, slot BIGINT NOT NULL, target TEXT NOT NULL, owner BIGINT NOT NULL, lease BIGINT NOT NULL, PRIMARY KEY (seq, slot));
CREATE INDEX journal_resends_lease ON journal_resends (lease, seq);
CREATE TABLE journal_pauses (destination TEXT NOT NULL, customer TEXT NOT NULL, PRIMARY KEY (destination, customer))`,
}

// migrateAtStart is migrate with little patience. A file that cannot be written now may still be
// read, and the relay needs its pauses before it sends anything.
func (j *Journal) migrateAtStart() error {
	limit := time.Second
	if j.database.IsShared {
		limit = 5 * time.Second
	}
	writing, cancel := context.WithTimeout(j.host.Work, limit)
	defer cancel()
	err := j.migrate(writing)
	if err == nil || j.database.IsShared {
		return err
	}
	reading, cancel := context.WithTimeout(j.host.Work, limit)
	defer cancel()
	s, version := &session{ctx: reading, on: j.db, database: &j.database}, 0
	s.row(`SELECT version FROM journal_meta`, nil, &version)
	j.migrated.Store(version == len(migrations))
	return err
}

// migrate brings the schema up to date, unless it has done so before.
func (j *Journal) migrate(ctx context.Context) error {
	if j.migrated.Load() {
		return nil
	}
	j.migrating.Lock()
	defer j.migrating.Unlock()
	if j.migrated.Load() {
		return nil
	}
	var starts int64
	err := j.transact(ctx, func(s *session) {
		if j.database.Lock != "" {
			s.exec(j.database.Lock)
		}
		s.exec(`CREATE TABLE IF NOT EXISTS journal_meta (version INTEGER NOT NULL, relay TEXT NOT NULL, starts BIGINT NOT NULL, bytes BIGINT NOT NULL)`)
		version, relay := 0, j.host.RelayName
		if !s.row(`SELECT version, relay, starts FROM journal_meta`, nil, &version, &relay, &starts) {
			s.exec(`INSERT INTO journal_meta VALUES (0, ?, 0, 0)`, relay)
		}
		switch {
		case version > len(migrations):
			s.fail(fmt.Errorf("%w: its schema has version %d, from a newer release", errNotOurs, version))
			return
		case relay != j.host.RelayName && j.database.IsShared:
			s.fail(fmt.Errorf("%w: it belongs to relay %q; name another database, or another schema with ?search_path=", errNotOurs, relay))
		}
		for _, migration := range migrations[version:] {
			for statement := range strings.SplitSeq(strings.NewReplacer(j.database.Types...).Replace(migration), ";") {
				s.exec(statement)
			}
		}
		s.exec(`UPDATE journal_meta SET version = ?, starts = starts + 1`, len(migrations))
	})
	if err == nil {
		j.replica.Store(starts % (1 << replicaBits))
		j.migrated.Store(true)
	}
	return err
}
