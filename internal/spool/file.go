package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"github.com/hikyakuc/hikyakuc/internal/segment"
)

// lastVersion is the last format that was a file of bbolt.
const lastVersion = 2

// maxVersionLength keeps a damaged length, which may be gigabytes, from being copied.
const maxVersionLength = 8

// trimAfter is how many bytes may be read or written before the pages that they mapped are given back.
const trimAfter = 4 << 20

var (
	metaBucket, doneBucket, asideBucket = []byte("meta"), []byte("done"), []byte("aside")
	versionKey                          = []byte("version")
)

// A file is not read again once it has shown damage.
type file struct {
	db      *bbolt.DB
	touched int
	damage  error
}

// open keeps other processes from writing the file, and with exclusive, from reading it too. It changes nothing.
func open(path string, exclusive bool) (*file, error) {
	f := new(file)
	var opened *os.File // bbolt's own: on some systems, closing another would drop its lock
	options := bbolt.Options{ReadOnly: !exclusive, Timeout: time.Millisecond, NoStatistics: true, NoFreelistSync: true}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		opened, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
		return opened, err
	}
	err := f.guard(func() (err error) {
		f.db, err = bbolt.Open(path, 0o600, &options)
		return err
	})
	_, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case ofSystem || errors.Is(err, segment.ErrDamaged):
		return nil, err
	case errors.Is(err, berrors.ErrTimeout):
		return nil, segment.ErrInUse
	case err != nil:
		return nil, fmt.Errorf("%w, or is not a buffer: %w", segment.ErrDamaged, err)
	}
	if err := f.view(func(tx *bbolt.Tx) error { return check(tx, opened) }); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func check(tx *bbolt.Tx, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: it has %d bytes of %d", segment.ErrDamaged, info.Size(), tx.Size())
	}
	if err := checkCycles(tx, file); err != nil {
		return err
	}
	meta := tx.Bucket(metaBucket)
	if first, _ := tx.Cursor().First(); first == nil && tx.ID() <= 1 { // as bbolt makes a new file
		return nil
	} else if meta == nil || meta.Get(versionKey) == nil || len(meta.Get(versionKey)) > maxVersionLength {
		return fmt.Errorf("%w, or is not a buffer of hikyakuc", segment.ErrDamaged)
	}
	text := string(meta.Get(versionKey))
	if version, _ := strconv.Atoi(text); version < 1 || version > lastVersion {
		return fmt.Errorf("it has format %q, and this release reads formats 1 to %d; use the relay that wrote it", text, segment.Version)
	}
	return nil
}

// guard turns the panics and memory faults with which bbolt meets a bad page into errors.
func (f *file) guard(use func() error) (err error) {
	if f.damage != nil {
		return f.damage
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if v := recover(); v != nil {
			f.damage = fmt.Errorf("%w: %v", segment.ErrDamaged, v)
			err = f.damage
		}
	}()
	return use()
}

func (f *file) view(read func(*bbolt.Tx) error) error {
	return f.guard(func() error { return f.db.View(read) })
}

// close leaves a damaged file to the end of the process, as bbolt may hold its own locks.
func (f *file) close() error {
	if f.damage != nil {
		return nil
	}
	return f.guard(f.db.Close)
}

// each visits the frames of all queues, each queue's in order. It counts them,
// since bbolt's pages have no checksum, and a damaged one may only look shorter.
func (f *file) each(tx *bbolt.Tx, visit func(frame []byte) error) error {
	var count uint64
	err := tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		if source, destination := Queue(name).Owner(); source == "" && destination == "" {
			return nil
		}
		var last uint64
		return b.ForEach(func(key, frame []byte) error {
			if len(key) != 8 || binary.BigEndian.Uint64(key) <= last {
				return fmt.Errorf("%w: %s is out of order", segment.ErrDamaged, name)
			}
			last = binary.BigEndian.Uint64(key)
			if f.touched += len(frame); f.touched > trimAfter { // or its pages would pile up in the resident set
				f.touched = 0
				unmapPages(tx)
			}
			count++
			return visit(frame)
		})
	})
	if meta := tx.Bucket(metaBucket); err == nil && meta != nil && meta.Sequence() != count {
		return fmt.Errorf("%w: its pages lead to %d records of %d", segment.ErrDamaged, count, meta.Sequence())
	}
	return err
}

// read passes on each record with its marks, and each frame that cannot be read, set aside or not.
func (f *file) read(use func(Record) error, unreadable func(frame []byte) error) error {
	return f.view(func(tx *bbolt.Tx) error {
		err := f.each(tx, func(frame []byte) error {
			r, err := decode(frame)
			if err != nil {
				return unreadable(frame)
			}
			r.Done = marksOf(tx.Bucket(doneBucket), r.Seq)
			return use(r)
		})
		if aside := tx.Bucket(asideBucket); err == nil && aside != nil {
			err = aside.ForEach(func(_, frame []byte) error { return unreadable(frame) })
		}
		return err
	})
}

func marksOf(done *bbolt.Bucket, seq uint64) (marks []segment.Mark) {
	prefix, c := seqKey(seq), done.Cursor()
	for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = c.Next() {
		route, destination, _ := strings.Cut(string(key[len(prefix):]), "\x00")
		marks = append(marks, segment.Mark{Route: route, Destination: destination})
	}
	return marks
}

// Read passes each record of a file to use, each queue's in order, and each frame that
// fails its checksum to unreadable. Neither may keep the bytes. No other process can
// open the file meanwhile. An error may come after some records, if it is damaged.
func Read(path string, use func(Record) error, unreadable func(frame []byte) error) error {
	f, err := open(path, true)
	if err != nil {
		return err
	}
	return errors.Join(f.read(use, unreadable), f.close())
}
