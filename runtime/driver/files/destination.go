package files

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/lines"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// maxWriters bounds the files that a destination keeps open, apart from those being written.
const maxWriters = 128

// ToFile returns a destination that appends to files. prefix is what every path begins with, before anything that a message supplies.
func ToFile(s settings.FileOutput, prefix string) driver.Destination {
	var compressor lines.Compressor
	if s.Compression == "gzip" {
		compressor = &members
	}
	if s.Path.Func == nil {
		return lines.ToCompressedFile(s, compressor)
	}
	folder, _ := filepath.Split(prefix)
	return &destination{settings: s, compressor: compressor, folder: folder, writers: map[string]*writer{}}
}

// A destination appends each message to the file that its path names.
type destination struct {
	settings   settings.FileOutput
	compressor lines.Compressor
	folder     string
	host       *driver.Host

	mu      sync.Mutex
	writers map[string]*writer
}

type writer struct {
	driver.Destination
	users int
	used  time.Time
}

func (d *destination) Open(h *driver.Host) error {
	d.host = h
	return nil
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Sink() string { return filepath.Clean(d.folder) + "/*" }

func (d *destination) BodyOnly() bool { return false }

func (d *destination) Close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.writers {
		err = errors.Join(err, w.Close())
	}
	clear(d.writers)
	return err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	var errs [1]error
	d.SendBatch(ctx, []*message.Message{m}, errs[:])
	return nil, errs[0]
}

// SendBatch writes once to each file.
func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	byPath := map[string][]int{}
	for i, m := range msgs {
		if path, err := d.pathOf(m); err == nil {
			byPath[path] = append(byPath[path], i)
		} else {
			errs[i] = driver.TemplateError("path", err)
		}
	}
	for path, indexes := range byPath {
		group := make([]*message.Message, len(indexes))
		results := make([]error, len(indexes))
		for j, i := range indexes {
			group[j] = msgs[i]
		}
		w, err := d.acquire(path)
		if err == nil {
			w.Destination.(driver.BatchSender).SendBatch(ctx, group, results)
			d.release(w)
		}
		for j, i := range indexes {
			errs[i] = results[j]
			if err != nil {
				errs[i] = openError(err)
			}
		}
	}
}

func (d *destination) pathOf(m *message.Message) (string, error) {
	path, err := d.settings.Path.Render(m)
	if err != nil {
		return "", err
	}
	rest, isInside := strings.CutPrefix(path, d.folder)
	parts := strings.Split(filepath.ToSlash(rest), "/")
	if !isInside || !filepath.IsLocal(rest) || slices.Contains(parts, "..") {
		return "", fmt.Errorf("it would leave the folder %s", filepath.Clean(d.folder))
	}
	if name := parts[len(parts)-1]; name == "" || name == "." {
		return "", errors.New("it names a folder")
	}
	return filepath.Clean(path), nil
}

// openError is permanent for a name that can never be a file's, so that one message cannot hold up the rest.
func openError(err error) error {
	for _, never := range []error{syscall.ENAMETOOLONG, syscall.EISDIR, syscall.ENOTDIR, syscall.EINVAL, syscall.EILSEQ} {
		if errors.Is(err, never) {
			return driver.Fail(driver.Permanent, err, "io")
		}
	}
	return driver.Fail(driver.Transient, err, "io")
}

func (d *destination) acquire(path string) (*writer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.writers[path]
	if w == nil {
		d.closeIdle()
		keys := d.settings
		keys.Path = settings.Template{Text: path}
		w = &writer{Destination: lines.ToCompressedFile(keys, d.compressor)}
		if err := w.Open(d.host); err != nil {
			return nil, err
		}
		d.writers[path] = w
	}
	w.users++
	w.used = time.Now()
	return w, nil
}

func (d *destination) release(w *writer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w.users--
}

// closeIdle closes the files that have long been unused, and the oldest if there is no room for another.
func (d *destination) closeIdle() {
	for {
		oldest := ""
		for path, w := range d.writers {
			if w.users == 0 && (oldest == "" || w.used.Before(d.writers[oldest].used)) {
				oldest = path
			}
		}
		if oldest == "" || len(d.writers) < maxWriters && time.Since(d.writers[oldest].used) < lingerTime {
			return
		}
		if err := d.writers[oldest].Close(); err != nil {
			d.host.Log.Warn("closing a file failed", "error", err, "help", "check the file's volume and its last lines")
		}
		delete(d.writers, oldest)
	}
}
