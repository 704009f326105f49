package lines

import (
	"os"
	"path/filepath"
	"sync"
)

// An appender writes whole lines to a file. Lines that arrive during one write
// go out together in the next.
type appender struct {
	file    *os.File
	regular bool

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

func (a *appender) open(path string, mode os.FileMode) (err error) {
	if a.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, mode); err != nil {
		return err
	}
	info, err := a.file.Stat()
	if err != nil {
		return err
	}
	if a.regular = info.Mode().IsRegular(); !a.regular {
		return nil
	}
	if info.Size() == 0 {
		syncFolder(filepath.Dir(path))
	} else {
		a.torn = !endsLine(path, info.Size())
	}
	return nil
}

// syncFolder makes a new file's name durable, on the systems that can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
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
