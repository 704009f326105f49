package files

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
)

const sampleBytes = 1 << 10

// errMoved says that a name no longer has the file that it had.
var errMoved = errors.New("the file was moved or truncated while it was read")

// An identity is zero on a system that has none.
type identity struct{ device, inode uint64 }

// A sample stands for some bytes of a file, once inflated.
type sample struct {
	At     int64  `json:"at"`
	Length int    `json:"length"`
	CRC    uint32 `json:"crc"`
}

func sampleOf(text []byte, at int64) sample { return sample{at, len(text), crc32.ChecksumIEEE(text)} }

func (s sample) end() int64 { return s.At + int64(s.Length) }

// A content is an open file, read through gzip if it begins as that does.
type content struct {
	*os.File
	gzipped bool
}

// openContent opens name, if that still has the inode.
func openContent(name string, inode uint64) (*content, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || identityOf(info).inode != inode {
		file.Close()
		return nil, errMoved
	}
	var start [2]byte
	_, _ = file.ReadAt(start[:], 0) // an error comes again with the next read
	return &content{file, string(start[:]) == gzipStart}, nil
}

// from returns a reader of what follows offset.
func (c *content) from(offset int64) (io.Reader, error) {
	if !c.gzipped {
		return io.NewSectionReader(c.File, offset, math.MaxInt64-offset), nil
	}
	text, err := inflate(io.NewSectionReader(c.File, 0, math.MaxInt64))
	if err == nil {
		_, err = io.CopyN(io.Discard, text, offset)
	}
	if errors.Is(err, io.EOF) {
		return bytes.NewReader(nil), nil
	}
	return text, err
}

// read returns n bytes, or fewer at the end.
func (c *content) read(offset int64, n int) ([]byte, error) {
	text, err := c.from(offset)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, int64(n)))
}

// A comparison says whether a file still holds a sample.
type comparison uint8

const (
	differs comparison = iota
	endsBefore
	holds
)

// compare returns how c compares with the first sample that it does not hold.
func (c *content) compare(samples ...sample) (comparison, error) {
	for _, s := range samples {
		switch text, err := c.read(s.At, s.Length); {
		case err != nil:
			return differs, err
		case len(text) < s.Length:
			return endsBefore, nil
		case sampleOf(text, s.At) != s:
			return differs, nil
		}
	}
	return holds, nil
}

// afterHole returns where the text of c begins. A writer that does not append goes on at its
// old offset after a truncation, behind a run of zeros.
func (c *content) afterHole(scratch []byte) (offset int64) {
	for {
		n, _ := c.ReadAt(scratch, offset) // an error comes again with the next read
		zeros := n - len(bytes.TrimLeft(scratch[:n], "\x00"))
		offset += int64(zeros)
		if zeros < len(scratch) {
			break
		}
	}
	if offset == 1 { // as in UTF-16
		return 0
	}
	return offset
}
