// Package lineid gives each line of a file an id that depends only on the file,
// the line's number and its text. The ids are the same in every release.
package lineid

import (
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"path/filepath"

	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// A File stands for one file in the ids of its lines.
type File uint64

// Whole returns the File for a path that is read to its end.
func Whole(path string) File { return File(hashOf(absolute(path))) }

// Followed returns the File for one of the files that rotations give a path. The first
// line tells it from what it held before it was truncated, and generation from one that began alike.
func Followed(path string, inode uint64, first []byte, generation int) File {
	start := hashOf(fmt.Sprintf("%s\x00%d\x00%s", absolute(path), inode, first))
	return File(hashOf(fmt.Sprint(start, generation)))
}

// Name sets the id of m, whose body is the line with that number.
func (f File) Name(m *message.Message, number int) {
	const spread = 0x9E3779B97F4A7C15 // odd, so that no two numbers give one product

	castagnoli := crc32.MakeTable(crc32.Castagnoli) // it is made only once
	text := uint64(crc32.Checksum(m.Body(), castagnoli))<<32 | uint64(crc32.ChecksumIEEE(m.Body()))
	m.SetULID(uint64(f)+uint64(number)*spread, text)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func hashOf(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash takes all
	return hash.Sum64()
}
