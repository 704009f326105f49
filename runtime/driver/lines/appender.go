package lines

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/durable"
)

// An appender writes whole lines to a file. Lines that arrive during one write
// go out together in the next.
type appender struct {
	file    *os.File // replacing it takes both writing and syncing
	regular bool
	mode    os.FileMode
	opened  os.FileInfo // tells whether the path still names file

	compressor Compressor // may be nil

	mu      sync.Mutex
	waiting *group

	writing sync.Mutex
	torn    bool // the file ends in the middle of a line

	syncing sync.Mutex
	next    func() error // the sync that has not begun yet; mu guards it
}

// A group is the lines of several callers, and how writing them went.
type group struct {
	text    []byte
	done    bool
	written int
	err     error
}

func (a *appender) open(path string, mode os.FileMode) error {
	a.mode = mode
	if err := a.attach(path); err != nil {
		return err
	}
	a.regular = a.opened.Mode().IsRegular()
	return nil
}

// attach opens the file at path, creating it if need be. If that fails, a is unchanged.
func (a *appender) attach(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, a.mode)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && a.compressor != nil && info.Size() > 0 {
		err = a.compressor.Resume(path)
	}
	if err != nil {
		file.Close()
		return err
	}
	a.file, a.opened, a.torn = file, info, false
	switch {
	case !info.Mode().IsRegular():
	case info.Size() == 0:
		_ = durable.SyncFolder(filepath.Dir(path)) // not every file system can
	case a.compressor == nil:
		a.torn = !endsLine(path, info.Size())
	}
	return nil
}

// followPath opens the path anew if its file has been renamed or deleted.
// Lines that went on into a deleted file would be acknowledged and lost.
func (a *appender) followPath() error {
	old := a.file
	if info, err := os.Stat(old.Name()); err == nil && os.SameFile(info, a.opened) {
		return nil
	}
	a.syncing.Lock()
	defer a.syncing.Unlock()
	if err := old.Sync(); err != nil { // for the callers whose sync is still to come
		return err
	}
	if err := a.attach(old.Name()); err != nil {
		return err
	}
	return old.Close()
}

// endsLine reports false only if it can see that a crash left half a line.
func endsLine(path string, size int64) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	var last [1]byte
	_, err = f.ReadAt(last[:], size-1)
	return err != nil || last[0] == '\n'
}

// write returns how much of text reached the file.
func (a *appender) write(text []byte) (int, error) {
	if a.writing.TryLock() {
		defer a.writing.Unlock()
		return a.flush(text)
	}
	a.mu.Lock()
	if a.waiting == nil {
		a.waiting = new(group)
	}
	g, start := a.waiting, len(a.waiting.text)
	g.text = append(g.text, text...)
	a.mu.Unlock()

	a.writing.Lock()
	defer a.writing.Unlock()
	if !g.done {
		a.mu.Lock()
		a.waiting = nil
		a.mu.Unlock()
		g.written, g.err = a.flush(g.text)
		g.done = true
	}
	if g.written >= start+len(text) {
		return len(text), nil
	}
	return max(g.written-start, 0), g.err
}

func (a *appender) flush(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if a.regular {
		if err := a.followPath(); err != nil {
			return 0, err
		}
	}
	if a.compressor != nil {
		if err := a.compressor.Append(a.file, text); err != nil {
			return 0, err
		}
		return len(text), nil
	}
	if a.torn {
		if _, err := a.file.WriteString("\n"); err != nil {
			return 0, err
		}
	}
	n, err := a.file.Write(text)
	a.torn = n > 0 && text[n-1] != '\n'
	return n, err
}

// sync makes what has been written durable. Callers that arrive during one
// sync share the next.
func (a *appender) sync() error {
	a.mu.Lock()
	if a.next == nil {
		a.next = sync.OnceValue(func() error {
			a.syncing.Lock()
			defer a.syncing.Unlock()
			a.mu.Lock()
			a.next = nil
			a.mu.Unlock()
			return a.file.Sync()
		})
	}
	next := a.next
	a.mu.Unlock()
	return next()
}
