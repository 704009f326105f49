package segment

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// contents is what a segment's file holds.
type contents struct {
	finished bitmap
	frames   []span
	// unreadable are single frames that fail their checksum.
	unreadable []span
	// end is where the last whole frame ends. What follows is a write that a crash cut short.
	end    int
	damage error
}

type span struct{ from, to int }

// scan finds every whole frame of a segment, even beyond damage.
func scan(data []byte, name fileName) (c contents) {
	damaged := func(format string, args ...any) {
		c.damage = cmp.Or(c.damage, fmt.Errorf("%w: %s %s", ErrDamaged, name, fmt.Sprintf(format, args...)))
	}
	whole, ok := decodeHeader(data, name.salt, &c.finished)
	switch {
	case !ok:
		damaged("has lost its header")
		whole = int64(len(data))
	case whole > int64(len(data)):
		damaged("has %d bytes of %d", len(data), whole)
	}
	for c.end = headerSize; c.end < len(data); {
		at := c.end
		if frame := frameAt(data[at:], name.salt); frame != nil {
			c.end += len(frame)
			c.frames = append(c.frames, span{at, c.end})
			continue
		}
		if int64(at) >= whole {
			break
		}
		c.end = int(min(int64(nextFrame(data, at, name.salt)), whole))
		if c.end-at >= frameHead && frameSize(data[at:]) == int64(c.end-at) {
			c.unreadable = append(c.unreadable, span{at, c.end})
		} else {
			damaged("cannot be read from byte %d to %d", at, c.end)
		}
	}
	return c
}

// nextFrame returns where the first whole frame after at starts, or the end of data.
func nextFrame(data []byte, at int, salt uint32) int {
	for {
		n := bytes.Index(data[at+1:], []byte(magic))
		if n < 0 {
			return len(data)
		}
		at += n + 1
		if frameAt(data[at:], salt) != nil {
			return at
		}
	}
}

// eachSegment scans the segments of a folder, each log's in order. data is good only during the call.
func eachSegment(dir string, visit func(name fileName, data []byte, c *contents) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var names []fileName
	for _, e := range entries {
		if name, ok := parseFileName(e.Name()); ok {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b fileName) int { return cmp.Or(cmp.Compare(a.log, b.log), cmp.Compare(a.number, b.number)) })
	var data bytes.Buffer
	for _, name := range names {
		if err := readInto(&data, filepath.Join(dir, name.String())); err != nil {
			return err
		}
		c := scan(data.Bytes(), name)
		if err := visit(name, data.Bytes(), &c); err != nil {
			return err
		}
	}
	return nil
}

// filesEndingIn is for a folder that has been read before.
func filesEndingIn(dir, extension string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "*"+extension)
	return names
}

func readInto(data *bytes.Buffer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data.Reset()
	_, err = data.ReadFrom(file)
	return err
}

// Findings is what [Salvage] has to say of a buffer, besides its records.
type Findings struct {
	// Unreadable counts the records that fail their checksum, set aside or not.
	Unreadable int
	// Damage, if set, is why the buffer had to be searched. Records may then be
	// missing, and some of those found may have been finished long ago.
	Damage error
}

// Salvage passes each unfinished record of a stopped relay's buffer to use, each
// log's in order. It changes nothing. use must not keep the payload.
func Salvage(dir string, use func(log string, r Record) error) (found Findings, err error) {
	lock, err := lockFolder(dir, os.O_RDONLY)
	switch {
	case errors.Is(err, errNoFormat):
		found.Damage = err
	case err != nil:
		return found, err
	default:
		defer lock.Close()
	}
	unreadable := map[string]bool{}
	for _, name := range filesEndingIn(dir, AsideExtension) {
		unreadable[name] = true
	}
	err = eachSegment(dir, func(name fileName, data []byte, c *contents) error {
		if isCache(name.log) {
			return nil
		}
		found.Damage = cmp.Or(found.Damage, c.damage)
		for _, s := range c.unreadable {
			unreadable[asideName(name, s.from)] = true
		}
		for _, s := range c.frames {
			frame := data[s.from:s.to]
			if c.finished.has(frameIndex(frame)) {
				continue
			}
			r, err := decode(frame)
			if err == nil {
				err = use(name.log, r)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	found.Unreadable = len(unreadable)
	return found, err
}

// AsideExtension ends the name of a file that keeps the bytes of an unreadable record.
const AsideExtension = ".unreadable"

// asideName is that of the file that keeps the bytes of an unreadable frame.
func asideName(segment fileName, offset int) string {
	return fmt.Sprintf("%s.%d%s", segment, offset, AsideExtension)
}
