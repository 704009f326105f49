// Package segment is the disk buffer's storage: a log of records for each queue.
//
// Records are appended to segments, and those that come together share one
// sync. Finishing a record sets a bit in its segment's header, which needs no
// free space. A finished segment is deleted, and one that holds only stragglers
// is rewritten without the rest. Memory holds a few bytes for each record.
package segment

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/durable"
)

// A Store is the logs of one folder. It and they are safe for concurrent use.
// They are interfaces so that a relay with no disk buffer links none of this.
type Store interface {
	// Log returns the log with a name, which may be empty so far.
	Log(name string) Log
	// Cache is Log for records that are never finished, but dropped when they are
	// due or the log is over maxBytes. They survive a crash, but perhaps no power cut.
	Cache(name string, maxBytes int64) Log
	// Names returns those of the logs that held records at the start.
	Names() []string
	// Write appends all of the records or none, and calls done on the store's own
	// goroutine, in the order of the calls. It keeps nothing of the records.
	Write(appends []Append, done func(error))
	// AfterFinishes calls done there once the finishes so far would survive a power cut.
	AfterFinishes(done func())
	// Bytes returns the size of the unfinished records, and how much of that is still to be written.
	Bytes() (all, pending int64)
	// Close writes what is pending.
	Close() error
}

// A Log is records in the order written. Its reader takes each into memory once, and finishes it in any order.
type Log interface {
	// Len returns the number of records that are written and not finished.
	Len() int
	// Bytes returns their size.
	Bytes() int64
	// NextDue returns the earliest time at which Take has something, or [Never].
	NextDue() int64
	// Take returns up to limit records that have not been taken, oldest first. It
	// passes over those that have no key and are due after the horizon.
	Take(limit int, horizon int64) ([]Entry, error)
	// Read returns a record that has been taken. If it is unreadable, its bytes are set aside.
	Read(Position) (Record, error)
	// Finish removes a record that has been taken.
	Finish(Position)
	// Each passes on every record of a cache. use must not keep the payload.
	Each(use func(Record)) error
}

// Never is later than any time.
const Never = math.MaxInt64

// An Append is a record for a log.
type Append struct {
	Log    Log
	Record Record
	// Taken, if set, gets the record's position, and Take will not return it.
	Taken *Position
}

// A Position is where a record is. The zero Position is nowhere.
type Position struct {
	segment     *segment
	index, size uint32
}

// IsSet reports whether p is that of a record.
func (p Position) IsSet() bool { return p.segment != nil }

// Size returns the size of the record.
func (p Position) Size() int64 { return int64(p.size) }

// An Entry is a record's position and its fields of fixed size.
type Entry struct {
	Position
	Key     uint64
	Order   Order
	At, Due int64
}

// Options say how a store works.
type Options struct {
	// Sync makes writes survive a power cut, and not only a crash.
	Sync bool
	// Report hears of faults that no call returns, such as a record that is set aside.
	Report func(error)
}

type store struct {
	dir     string
	options Options
	lock    *os.File
	names   []string

	mu    sync.Mutex // guards what follows, and all but the files of each log and segment
	logs  map[string]*log
	bytes int64
	next  *group
	dirty []*segment // whose headers must be written
	// hasFinishes says that the writer has been told of finishes that those headers lack.
	hasFinishes bool

	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}
}

// Open opens or creates the folder, which no other process may have open. It
// changes nothing in one that is damaged.
func Open(dir string, o Options) (Store, error) {
	flag := os.O_RDWR
	if isUnused(dir) {
		flag |= os.O_CREATE
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	lock, err := lockFolder(dir, flag)
	if err != nil {
		return nil, err
	}
	s := &store{
		dir: dir, options: o, lock: lock, logs: map[string]*log{}, next: new(group),
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if err := errors.Join(s.recover(), durable.SyncFolder(dir), durable.SyncFolder(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	go s.run()
	return s, nil
}

// isUnused reports whether dir is missing, empty, or the root of a new volume.
func isUnused(dir string) bool {
	entries, _ := os.ReadDir(dir) // opening it reports the error
	return !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != "lost+found" })
}

// recover indexes the segments. It repairs them only once it has found none damaged.
func (s *store) recover() error {
	var repairs []func() error
	err := eachSegment(s.dir, func(name fileName, data []byte, c *contents) error {
		if c.damage != nil && !isCache(name.log) {
			return c.damage
		}
		seg := s.log(name.log).recover(name, data, c)
		if c.end < len(data) {
			repairs = append(repairs, func() error { return os.Truncate(seg.path(), seg.size) })
		}
		for _, bad := range c.unreadable {
			frame := slices.Clone(data[bad.from:bad.to])
			repairs = append(repairs, func() error { return s.setAside(name, bad.from, frame) })
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range filesEndingIn(s.dir, temporary) {
		repairs = append(repairs, func() error { return os.Remove(filepath.Join(s.dir, name)) })
	}
	for _, repair := range repairs {
		if err := repair(); err != nil {
			s.options.Report(err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.logs)) {
		if s.logs[name].live > 0 && !isCache(name) {
			s.names = append(s.names, name)
		}
	}
	return nil
}

func (s *store) setAside(segment fileName, offset int, frame []byte) error {
	path := filepath.Join(s.dir, asideName(segment, offset))
	s.options.Report(fmt.Errorf("%w, and was set aside as %s", ErrUnreadable, path))
	return os.WriteFile(path, frame, 0o600)
}

// The name of a queue's log is its kind, a dot, and the name of its owner.
const (
	FromSource    = "from"
	InRoute       = "route"
	ToDestination = "to"
)

// cachePrefix starts the name of each log that is a cache.
const cachePrefix = "cache."

func isCache(name string) bool { return strings.HasPrefix(name, cachePrefix) }

func (s *store) log(name string) *log {
	if s.logs[name] == nil {
		s.logs[name] = &log{store: s, name: name, nextDue: Never, isCache: isCache(name), maxBytes: math.MaxInt64}
	}
	return s.logs[name]
}

func (s *store) Log(name string) Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log(name)
}

func (s *store) Cache(name string, maxBytes int64) Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.log(cachePrefix + name)
	l.maxBytes = maxBytes
	return l
}

func (s *store) Names() []string { return s.names }

func (s *store) Bytes() (all, pending int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes, s.next.bytes
}

func (s *store) Close() error {
	close(s.stop)
	<-s.stopped
	var errs []error
	for _, l := range s.logs {
		for _, seg := range l.segments {
			errs = append(errs, seg.close())
		}
	}
	return errors.Join(append(errs, s.lock.Close())...)
}
