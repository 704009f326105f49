package files

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// gzipWriter is a [lines.Compressor] that writes a gzip member for each write. Any reader takes those as one stream.
type gzipWriter struct {
	// mu keeps Resume from taking a write in progress for a torn one, across destinations and reloads.
	mu     sync.Mutex
	writer *gzip.Writer
	member bytes.Buffer
	whole  map[string]int64 // the size at which a file was last known to end with a member
}

var members gzipWriter

func (w *gzipWriter) Append(file *os.File, text []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.member.Reset()
	if w.writer == nil {
		w.writer = gzip.NewWriter(&w.member)
	}
	w.writer.Reset(&w.member)
	_, _ = w.writer.Write(text) // a buffer takes all
	_ = w.writer.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := file.Write(w.member.Bytes()); err != nil {
		return errors.Join(err, file.Truncate(before.Size()))
	}
	if w.whole == nil || len(w.whole) > maxKnown {
		w.whole = map[string]int64{}
	}
	w.whole[file.Name()] = before.Size() + int64(w.member.Len())
	return nil
}

// Resume cuts off a member that a crash left unfinished, since no reader would get past it. Its lines were never acknowledged.
func (w *gzipWriter) Resume(path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == w.whole[path] {
		return err
	}
	whole, err := wholeMembers(file)
	if errors.Is(err, io.ErrUnexpectedEOF) && isOurs(file, whole) {
		return os.Truncate(path, whole)
	} else if err != nil {
		return fmt.Errorf("%s is not whole gzip, and cannot be appended to: %w", path, err)
	}
	return nil
}

// wholeMembers returns where the last member of file ends that is whole.
func wholeMembers(file *os.File) (end int64, err error) {
	text := bufio.NewReader(file)
	var member gzip.Reader
	for {
		if err := member.Reset(text); errors.Is(err, io.EOF) {
			return end, nil
		} else if err != nil {
			return end, err
		}
		member.Multistream(false)
		if _, err := io.Copy(io.Discard, &member); err != nil {
			return end, err
		}
		read, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return end, err
		}
		end = read - int64(text.Buffered())
	}
}

// isOurs reports whether what stands at an offset begins as the members do that Append writes.
func isOurs(file *os.File, offset int64) bool {
	const header = gzipStart + "\x08\x00\x00\x00\x00\x00\x00\xff"
	start := make([]byte, len(header))
	n, _ := file.ReadAt(start, offset) // it may be cut short
	return string(start[:n]) == header[:n]
}
