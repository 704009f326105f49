package lines

import (
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"os"
	"path/filepath"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A lineNamer is given the first line before it names any, and may name several at once.
type lineNamer interface {
	begin(first []byte)
	name(*message.Message, line)
}

// A namer gives each line of a regular file an id that depends only on the
// file, the line's number and its text. The ids are the same in every release.
type namer struct {
	path  string // absolute
	inode uint64 // of a followed file, whose path a rotation gives to another
	// seen, for a followed file, counts the files of this run that began alike.
	seen map[uint64]int

	castagnoli *crc32.Table
	file       uint64 // stands for the file, once its first line has been read
}

// newNamer returns nil for a pipe or a device, whose lines never come again.
func newNamer(file *os.File, seen map[uint64]int) lineNamer {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	path, err := filepath.Abs(file.Name())
	if err != nil {
		return nil
	}
	n := &namer{path: path, seen: seen, castagnoli: crc32.MakeTable(crc32.Castagnoli)}
	if seen != nil {
		n.inode = inodeOf(info)
	}
	return n
}

// begin is given the file's first line. That tells a followed file from what
// it held before it was truncated, and from an older one that had its inode.
func (n *namer) begin(first []byte) {
	if n.seen == nil {
		n.file = hashOf(n.path)
		return
	}
	start := hashOf(fmt.Sprintf("%s\x00%d\x00%s", n.path, n.inode, first))
	n.file = hashOf(fmt.Sprint(start, n.seen[start]))
	n.seen[start]++
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash takes all
	return hash.Sum64()
}

func (n *namer) name(m *message.Message, l line) {
	const spread = 0x9E3779B97F4A7C15 // odd, so that no two numbers give one product
	text := uint64(crc32.Checksum(l.text, n.castagnoli))<<32 | uint64(crc32.ChecksumIEEE(l.text))
	m.SetULID(n.file+uint64(l.number)*spread, text)
}
