package spool

import (
	"encoding/binary"
	"io"
)

// A small bucket is inline: its leaf follows its header, within its value. bbolt trusts that
// value, so a damaged one would have it read other memory, or follow a link for ever.

const bucketHead = 16 // its root page, which is 0 if it is inline, and its sequence

// A leafEntry places a key and its value, from the entry's own start.
type leafEntry struct{ Flags, Offset, KeySize, ValueSize uint32 }

func isLeaf(head []byte) bool { return binary.NativeEndian.Uint16(head[flagsAt:]) == leafFlag }

// leafValues returns the values of the leaf that starts a section, and reports whether all lie within that.
func leafValues(leaf *io.SectionReader) (values []*io.SectionReader, ok bool) {
	var head [pageHead]byte
	if _, err := io.ReadFull(leaf, head[:]); err != nil || !isLeaf(head[:]) {
		return nil, false
	}
	entries := make([]leafEntry, binary.NativeEndian.Uint16(head[countAt:]))
	if binary.Read(leaf, binary.NativeEndian, entries) != nil {
		return nil, false
	}
	for i, e := range entries {
		start := int64(pageHead+i*binary.Size(e)) + int64(e.Offset) + int64(e.KeySize)
		if start+int64(e.ValueSize) > leaf.Size() {
			return nil, false
		}
		values = append(values, io.NewSectionReader(leaf, start, int64(e.ValueSize)))
	}
	return values, true
}

// bucketsAreWhole checks a leaf that lists buckets.
func bucketsAreWhole(leaf *io.SectionReader, pageSize int64) bool {
	buckets, ok := leafValues(leaf)
	for _, b := range buckets {
		var head [bucketHead]byte
		if _, err := io.ReadFull(b, head[:]); err != nil || b.Size() > pageSize {
			return false
		}
		if binary.NativeEndian.Uint64(head[:]) != 0 {
			continue
		}
		if _, whole := leafValues(io.NewSectionReader(b, bucketHead, b.Size()-bucketHead)); !whole {
			return false
		}
	}
	return ok
}
