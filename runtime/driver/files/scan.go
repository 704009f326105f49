package files

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lineid"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	// lingerTime is how long a file that has left the pattern stays open after its last change.
	lingerTime = time.Minute
	// memoryTime is how long a missing file is known, in case its volume comes back.
	memoryTime = 24 * time.Hour
	// maxKnown is the number of files past which those that are missing are forgotten at once.
	maxKnown = 20_000
	// firstLineBytes bounds what the id of a file takes from its first line.
	firstLineBytes = 16 << 10
)

// scan finds where each known file is now, and which files are new. It reports whether any is.
func (s *source) scan(first bool) (adopted bool) {
	s.rescan = false
	candidates := s.list(first && len(s.state.Files) > 0)
	byInode := make(map[uint64][]*file, len(s.state.Files))
	for _, f := range s.state.Files {
		f.found = false
		byInode[f.Inode] = append(byInode[f.Inode], f)
	}
	seen := make(map[identity]bool, len(candidates))
	for _, sameName := range []bool{true, false} {
		for _, c := range candidates {
			id := identityOf(c.info)
			for _, f := range byInode[id.inode] {
				if !c.taken && !f.found && (f.Name == c.name) == sameName && s.claim(f, c) {
					seen[id] = true
				}
			}
			c.close()
		}
	}
	candidates = slices.DeleteFunc(candidates, func(c *candidate) bool { return c.taken || c.info.Size() == 0 })
	slices.SortFunc(candidates, inOrder)
	s.findCopies(candidates)
	for _, c := range candidates {
		// A file with two names, as through a link, is read once.
		if id := identityOf(c.info); !c.taken && c.path != "" && (!seen[id] || id == identity{}) {
			seen[id] = true
			adopted = s.adopt(c, first) || adopted
		}
		c.close()
	}
	s.state.Files = slices.DeleteFunc(s.state.Files, s.forgets)
	return adopted
}

// inOrder puts rotated files before the rest, the oldest first, and the rest by name.
func inOrder(a, b *candidate) int {
	written := func(c *candidate) int64 {
		if c.original == "" {
			return math.MaxInt64
		}
		return c.info.ModTime().UnixNano()
	}
	return cmp.Or(cmp.Compare(written(a), written(b)), cmp.Compare(a.name, b.name))
}

// compare opens c if need be. If it cannot be read, it is left for a later scan.
func (s *source) compare(c *candidate, samples ...sample) (l comparison) {
	var err error
	if c.content == nil {
		c.content, err = openContent(c.name, identityOf(c.info).inode)
	}
	if err == nil {
		l, err = c.content.compare(samples...)
	}
	if c.taken = err != nil; c.taken && c.path != "" {
		s.trouble(c.name, err)
	}
	return l
}

func (c *candidate) close() {
	if c.content != nil {
		c.content.Close()
		c.content = nil
	}
}

// claim reports whether c, which has the inode of f, is f, and if so notes its name.
func (s *source) claim(f *file, c *candidate) bool {
	if f.truncated {
		return false
	}
	if !f.isUnchanged(c.info) {
		if f.content == nil && f.Missed != 0 && c.original == f.Path { // findCopies knows whether another file fits it better
			return false
		}
		// An inode is used again once its file is closed and deleted, and a few bytes prove little.
		isLikely := f.content != nil || f.Name == c.name && f.Missed == 0 ||
			c.original == f.Path || c.path == "" || f.Head.Length == sampleBytes
		if !isLikely {
			return false
		}
		if s.compare(c, f.Head, f.Tail) != holds {
			if !c.taken {
				f.truncated = true
				s.drop(f)
			}
			return false
		}
	}
	s.place(f, c)
	return true
}

func (s *source) place(f *file, c *candidate) {
	if s.positions != nil && (f.Name != c.name || f.Missed != 0) {
		s.positions.changed = true
	}
	if f.seenAt.IsZero() || f.Missed != 0 { // it has not been read since it was found
		f.seenAt, f.due = c.info.ModTime(), !f.Exhausted && !f.broken
	}
	f.Name, f.Inode, f.Missed = c.name, identityOf(c.info).inode, 0
	f.found, f.truncated, c.taken = true, false, true
	f.observe(c.info)
}

// findCopies moves each file that has gone to the copy that a rotation has made of it.
func (s *source) findCopies(candidates []*candidate) {
	lost := map[string][]*file{}
	for _, f := range s.state.Files {
		if !f.found {
			folder, name := filepath.Split(f.Path)
			if original, _ := s.pattern.original(folder, name); original != "" {
				lost[folder+original] = append(lost[folder+original], f)
			}
			lost[f.Path] = append(lost[f.Path], f)
		}
	}
	// A file that held only a banner seems to go on in every other. So a copy goes to the file of which
	// it holds the most, and rotations from before the very first start are tried last, the newest first.
	var recent, old []*candidate
	for _, c := range candidates {
		if c.original != "" && c.info.ModTime().UnixNano() < s.state.Began {
			old = append(old, c)
		} else {
			recent = append(recent, c)
		}
	}
	slices.Reverse(old)
	for _, isCopy := range []func(*file, *candidate) bool{s.isWholeCopy, s.isEarlyCopy} {
		for _, c := range slices.Concat(recent, old) {
			rivals := slices.Concat(lost[c.original], lost[c.name])
			slices.SortStableFunc(rivals, byClaim)
			for _, f := range rivals {
				if !c.taken && !f.found && isCopy(f, c) {
					s.move(f, c)
				}
			}
			c.close()
		}
	}
}

// byClaim puts first the file of which the most is known, and then one that has only just gone.
func byClaim(a, b *file) int {
	return cmp.Or(cmp.Compare(b.Tail.end(), a.Tail.end()), cmp.Compare(min(a.Missed, 1), min(b.Missed, 1)))
}

func (s *source) isWholeCopy(f *file, c *candidate) bool {
	// Under the same name, it is the old file saved anew only if it has just replaced that, and is more than a banner.
	if c.name == f.Path && (f.truncated || f.Missed != 0 || f.Head.Length < sampleBytes && s.settings.Follow) {
		return false
	}
	return s.compare(c, f.Head, f.Tail) == holds
}

// isEarlyCopy reports whether c was copied from f before the last lines that were read of it were written.
func (s *source) isEarlyCopy(f *file, c *candidate) bool {
	isRecent := f.Missed == 0 || time.Since(time.Unix(0, f.Missed)) < lingerTime
	if c.name == f.Path || c.path == "" || !isRecent || !f.truncated && f.content == nil {
		return false
	}
	return s.compare(c, f.First) == holds && s.compare(c, f.Head, f.Tail) == endsBefore
}

// move has f go on in c. What only the old file holds is read first.
func (s *source) move(f *file, c *candidate) {
	if f.content != nil {
		if info, err := f.content.Stat(); err == nil {
			f.observe(info)
		}
		if c.taken = f.due; c.taken {
			return
		}
	}
	if s.compare(c, f.Head, f.Tail) == endsBefore {
		f.Head, f.Tail = f.First, f.First
	}
	s.hold(f, c.content)
	c.content = nil
	s.place(f, c)
}

// adopt begins a new file, unless it is yet to be seen what c is.
func (s *source) adopt(c *candidate, first bool) bool {
	s.compare(c)
	if c.taken || s.settings.Follow && s.isBeingCopied(c) {
		return false
	}
	var start int64
	if s.settings.Follow {
		start = c.content.afterHole(s.scratch)
	}
	text, err := c.content.read(start, firstLineBytes)
	if s.settings.Follow && len(text) < 2 && string(text) != "\n" {
		s.trouble(c.name, cmp.Or(err, errMoved))
		return false
	}
	head := text[:min(len(text), sampleBytes)]
	line, _, _ := bytes.Cut(head, []byte("\n"))
	f := &file{Path: c.path, ID: lineid.Whole(c.path), UTF16: isUTF16(text), Finished: mark{Offset: start}}
	f.First, f.Head, f.Tail = sampleOf(line, start), sampleOf(head, start), sampleOf(head, start)
	f.Size, f.Modified = c.info.Size(), c.info.ModTime().UnixNano()
	if s.settings.Follow {
		if !first || s.positions != nil && !s.positions.isNew {
			s.state.Generation++
		}
		f.ID = lineid.Followed(c.path, identityOf(c.info).inode, firstLine(text), s.state.Generation)
	}
	f.restore()
	s.place(f, c)
	if s.settings.Follow && s.held < maxHeld {
		s.hold(f, c.content)
		c.content = nil
	}
	s.state.Files = append(s.state.Files, f)
	return true
}

// restore makes a stored file ready to be read.
func (f *file) restore() { f.input = input{subject: f.Path, file: f, reached: f.Finished} }

func firstLine(text []byte) []byte {
	for line := range bytes.Lines(text) {
		if line = value.TrimBOM(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))); !isBlank(line) {
			return line
		}
	}
	return nil
}

// isBeingCopied reports whether c seems to be a copy of a file that is about to be truncated or deleted.
func (s *source) isBeingCopied(c *candidate) bool {
	if c.original == "" || c.path == c.name && time.Since(c.info.ModTime()) > lingerTime && !c.content.gzipped {
		return false
	}
	source := c.original
	if c.content.gzipped {
		source = strings.TrimSuffix(c.name, ".gz")
	}
	if beginsWith(source, c) {
		return true
	}
	// It may have been truncated or deleted since this scan found it.
	return slices.ContainsFunc(s.state.Files, func(f *file) bool { return f.found && f.Name == source && !f.isInPlace() })
}

// beginsWith reports whether the file at path begins with all that c holds. Of gzip, the start must do.
func beginsWith(path string, c *candidate) bool {
	other, err := os.Open(path)
	if err != nil {
		return false
	}
	defer other.Close()
	offsets := []int64{0}
	if !c.content.gzipped {
		offsets = append(offsets, max(c.info.Size()-sampleBytes, 0))
	}
	for _, at := range offsets {
		text, _ := c.content.read(at, sampleBytes) // gzip that is being written is cut short
		if l, _ := (&content{File: other}).compare(sampleOf(text, at)); l != holds {
			return false
		}
	}
	return true
}

func (f *file) isInPlace() bool {
	c, err := openContent(f.Name, f.Inode)
	if err != nil {
		return !errors.Is(err, errMoved) && !errors.Is(err, os.ErrNotExist)
	}
	defer c.Close()
	l, _ := c.compare(f.Head, f.Tail)
	return l == holds
}

// forgets is told of each file after a scan, and reports whether it has been gone for long enough.
func (s *source) forgets(f *file) bool {
	if f.found {
		return false
	}
	if f.Missed == 0 {
		f.Missed = time.Now().UnixNano()
		if f.content == nil && !f.Exhausted && s.readsLines() && max(f.Size, f.Tail.end()) > f.reached.Offset {
			s.host.Log.Warn("a file has gone before all of it was read, and no copy was found", "path", f.Path, "lines", f.reached.Records,
				"help", "keep rotated files in the same folder, and for longer")
		}
	}
	missed := time.Since(time.Unix(0, f.Missed))
	isIdle := !f.due && len(f.unfinished) == 0 && len(f.joined.text) == 0
	if isIdle && missed > lingerTime && time.Since(f.seenAt) > lingerTime {
		s.drop(f)
	}
	if len(s.state.Files) > maxKnown {
		return isIdle && f.content == nil
	}
	return isIdle && f.content == nil && missed > memoryTime
}
