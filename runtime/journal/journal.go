// Package journal keeps what happened to each message in an SQL database.
//
// Changes wait in a bounded queue, and one goroutine writes them in groups. A
// dead letter is open for as long as it has a row in journal_letters. A resend
// is a row in journal_resends, which one replica at a time holds under a lease.
//
// The subpackages supply the databases, so that a relay links only its own.
package journal

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	droppedEntries = &metric.Desc{Name: "journal_dropped_total", Help: "Entries, or changes to them, that the journal was too slow to take."}
	writtenEntries = &metric.Desc{Name: "journal_entries_total", Help: "Entries written to the journal."}
	writeErrors    = &metric.Desc{Name: "journal_errors_total", Help: "Writes to the journal that failed."}
	resends        = &metric.Desc{Name: "journal_resends_total", Help: "Resends that have ended, by outcome.", Labels: []string{"outcome"}}
)

// patience bounds one transaction in the background.
const patience = 30 * time.Second

// A Database is one kind of SQL database.
type Database struct {
	// Open connects to nothing remote.
	Open func(settings.Journal) (*sql.DB, error)
	// IsShared says that it is a server, which may be down at the start and may hold another relay's journal.
	IsShared bool
	// IsPassing, for one that is not shared, reports whether an error says that it is locked or full.
	IsPassing func(error) bool
	// Numbered says that parameters are written $1, $2 and so on.
	Numbered bool
	// Types replaces {key}, {blob} and {clustered} in the schema, as pairs of old and new.
	Types []string
	// Insert begins a statement that adds many rows.
	Insert string
	// Lock, if set, is a statement that keeps other transactions from migrating.
	Lock string
	// Size, if set, is a query for the bytes in use. Otherwise they are estimated.
	Size string
}

// A Journal is an [event.Journal], and answers questions about what it holds.
type Journal struct {
	settings settings.Journal
	database Database
	host     *host.Host
	relay    event.Relay
	db       *sql.DB

	migrating sync.Mutex
	migrated  atomic.Bool
	// replica is the low bits of each Seq, and micros the high bits of the latest.
	replica, micros atomic.Int64

	queue    queue
	encoder  encoder
	resender resender
	faults   *host.LogSummary
}

// New returns a journal that is not open yet.
func New(s settings.Journal, d Database) *Journal {
	return &Journal{settings: s.WithDefaults(), database: d}
}

type sharedKey struct{}

// Of returns the journal of a relay, which has opened it.
func Of(r *host.Relay) *Journal { return host.Shared(r, sharedKey{}, func() *Journal { return nil }) }

// Open is part of [event.Journal].
func (j *Journal) Open(h *host.Host, r event.Relay) (err error) {
	if j.settings.Keep <= 0 {
		return errors.New("journal: keep must be more than 0")
	}
	j.host, j.relay = h, r
	j.faults = h.Warnings("the journal cannot be used", "mend the journal's database; deliveries go on", 10*time.Second)
	j.replica.Store(rand.Int64N(1 << replicaBits))
	if j.db, err = j.database.Open(j.settings); err != nil {
		return fmt.Errorf("journal: %w", err)
	}
	if err := j.migrateAtStart(); err != nil && !j.mayPass(err) {
		return errors.Join(fmt.Errorf("journal: %w", err), j.db.Close())
	} else if err != nil {
		j.faults.Log("error", err)
	}
	host.Shared(h.Relay, sharedKey{}, func() *Journal { return j })
	h.PauseStore = j
	j.queue.open(h)
	j.resender.open(j)

	running, stop := context.WithCancel(context.Background())
	var background, resending sync.WaitGroup
	background.Go(func() { j.writeGroups(running) })
	background.Go(func() { j.pruneRegularly(running) })
	h.OnStart(func() error {
		resending.Go(j.resender.run)
		return nil
	})
	h.OnClose(func(ctx context.Context) {
		resending.Wait()
		if err := j.flush(ctx); err != nil {
			h.Log.Error("the journal lacks its last entries", "error", err,
				"help", "check the database, and ask the receiver before you resend entries that still show as accepted")
		}
		stop()
		background.Wait()
		if err := j.db.Close(); err != nil {
			h.Log.Warn("closing failed", "error", err, "help", "if the error names a file, check its volume and its last lines")
		}
	})
	return nil
}

// mayPass reports whether the relay should start in spite of err.
func (j *Journal) mayPass(err error) bool {
	if j.database.IsShared {
		return !errors.Is(err, errNotOurs)
	}
	return errors.Is(err, context.DeadlineExceeded) || j.database.IsPassing(err)
}

// A Seq is the microseconds since 2020, and then the number of the replica.
const (
	replicaBits = 12
	epochMicros = 1577836800e6
)

// seqAt returns the least Seq of entries from t on.
func seqAt(t time.Time) int64 {
	return min(max(t.UnixMicro()-epochMicros, 0), 1<<(63-replicaBits)-1) << replicaBits
}

func (j *Journal) nextSeq() int64 {
	now := time.Now().UnixMicro() - epochMicros
	for {
		last := j.micros.Load()
		if next := max(now, last+1); j.micros.CompareAndSwap(last, next) {
			return next<<replicaBits | j.replica.Load()
		}
	}
}

// NewEntry is part of [event.Journal].
func (j *Journal) NewEntry(m *message.Message) *event.Entry {
	return &event.Entry{Seq: j.nextSeq(), ID: m.ID(), Source: m.Source, ReceivedAt: m.ReceivedAt}
}

// Check is part of [event.Journal].
func (j *Journal) Check(ctx context.Context, _ string) error {
	db, err := j.database.Open(j.settings)
	if err != nil {
		return err
	}
	return errors.Join(db.PingContext(ctx), db.Close())
}
