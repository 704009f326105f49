package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// Version is the format that this release writes. It reads the earlier ones too.
const Version = 2

// maxVersionLength keeps a damaged length, which may be gigabytes, from being copied.
const maxVersionLength = 8

// trimAfter is how many bytes may be read or written before the pages that they mapped are given back.
const trimAfter = 4 << 20

var (
	metaBucket, doneBucket, asideBucket = []byte("meta"), []byte("done"), []byte("aside")
	versionKey                          = []byte("version")
)

// ErrDamaged marks a file that is cut short or corrupt.
var ErrDamaged = errors.New("the file is damaged")

// A File is safe for concurrent use. Once it has shown damage, it is neither
// read nor written again.
type File struct {
	path    string
	options bbolt.Options
	touched atomic.Int64
	damage  atomic.Pointer[error]

	mu sync.RWMutex // for writing while db is replaced
	db *bbolt.DB
}

// Open opens or creates the file, which no other process may have open. Without
// synced, what is written survives a crash of the process but not of the machine.
func Open(path string, synced bool) (*File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	f, err := open(path, bbolt.Options{NoSync: !synced})
	if err != nil {
		return nil, err
	}
	if err = f.update(prepare); err == nil {
		err = syncFolder(f.path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func open(path string, options bbolt.Options) (*File, error) {
	options.Timeout, options.FreelistType, options.NoStatistics = time.Millisecond, bbolt.FreelistMapType, true
	f := &File{path: path, options: options}
	var file *os.File // bbolt's own: on some systems, closing another would drop its lock
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	err := f.guard(func() (err error) {
		f.db, err = bbolt.Open(path, 0o600, &options)
		return err
	})
	if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem || errors.Is(err, ErrDamaged) {
		return nil, err
	} else if errors.Is(err, berrors.ErrTimeout) {
		return nil, errors.New("another process has the file open")
	} else if err != nil {
		return nil, fmt.Errorf("%w, or is not a buffer: %w", ErrDamaged, err)
	}
	if f.path, err = filepath.EvalSymlinks(path); err == nil {
		err = f.view(func(tx *bbolt.Tx) error { return check(tx, file) })
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func check(tx *bbolt.Tx, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return fmt.Errorf("%w: it has %d bytes of %d", ErrDamaged, info.Size(), tx.Size())
	}
	if err := checkCycles(tx, file); err != nil {
		return err
	}
	meta := tx.Bucket(metaBucket)
	if first, _ := tx.Cursor().First(); first == nil && tx.ID() <= 1 { // as bbolt makes a new file
		return nil
	} else if meta == nil || meta.Get(versionKey) == nil || len(meta.Get(versionKey)) > maxVersionLength {
		return fmt.Errorf("%w, or is not a buffer of hikyakuc", ErrDamaged)
	}
	text := string(meta.Get(versionKey))
	if version, _ := strconv.Atoi(text); version < 1 || version > Version {
		return fmt.Errorf("it has format %q, and this release reads formats 1 to %d; use the relay that wrote it", text, Version)
	}
	return nil
}

func prepare(tx *bbolt.Tx) error {
	for _, name := range [][]byte{metaBucket, doneBucket, asideBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(versionKey, []byte(strconv.Itoa(Version)))
}

// guard turns the panics and memory faults with which bbolt meets a bad page into errors.
func (f *File) guard(use func() error) (err error) {
	if damage := f.damage.Load(); damage != nil {
		return *damage
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, v)
			f.damage.Store(new(err))
		}
	}()
	return use()
}

func (f *File) view(read func(*bbolt.Tx) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.guard(func() error { return f.db.View(read) })
}

func (f *File) update(write func(*bbolt.Tx) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.guard(func() error { return f.db.Update(write) })
}

// touch keeps the file's pages from piling up in the resident set of the process.
func (f *File) touch(tx *bbolt.Tx, bytes int) {
	if f.touched.Add(int64(bytes)) > trimAfter {
		f.touched.Store(0)
		unmapPages(tx)
	}
}

// Close leaves a damaged file to the end of the process, as bbolt may hold its own locks.
func (f *File) Close() error {
	if f.damage.Load() != nil {
		return nil
	}
	return f.guard(f.db.Close)
}

// Size returns how much of the file has been used.
func (f *File) Size() (size int64) {
	_ = f.view(func(tx *bbolt.Tx) error { // other calls report damage
		size = tx.Size()
		return nil
	})
	return size
}

// Compact rewrites the file without its free space. Other calls wait meanwhile.
func (f *File) Compact() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	temp := f.path + ".compacting"
	_ = os.Remove(temp) // a crash may have left one
	defer os.Remove(temp)
	return f.guard(func() error {
		small, err := bbolt.Open(temp, 0o600, &bbolt.Options{NoSync: true})
		if err != nil {
			return err
		}
		if err := errors.Join(bbolt.Compact(small, f.db, trimAfter), small.Sync(), small.Close()); err != nil {
			return err
		}
		moved := errors.Join(f.db.Close(), os.Rename(temp, f.path), syncFolder(f.path))
		if f.db, err = bbolt.Open(f.path, 0o600, &f.options); err != nil {
			err = fmt.Errorf("it cannot be opened again after compaction: %w", err)
			f.damage.Store(new(err))
		}
		return errors.Join(moved, err)
	})
}

// syncFolder makes the name of a file durable.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
