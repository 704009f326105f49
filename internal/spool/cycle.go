package spool

import (
	"encoding/binary"
	"fmt"
	"os"

	"go.etcd.io/bbolt"

	"github.com/hikyakuc/hikyakuc/internal/segment"
)

// The layout of a branch page in bbolt's format 2. Numbers are in the machine's byte order.
const (
	pageHead, flagsAt, countAt = 16, 8, 10
	branchEntry, childAt       = 16, 8
	leafFlag                   = 2
)

// checkCycles finds a page that two links lead to. bbolt would follow a cycle
// until memory ran out, and has no way to list links, so they are read from the file.
func checkCycles(tx *bbolt.Tx, file *os.File) error {
	seen, size := map[uint64]bool{}, int64(tx.DB().Info().PageSize)
	walk := func(b *bbolt.Bucket) error {
		if b == nil {
			return nil
		}
		if b.Root() == 0 {
			return checkInline(b)
		}
		for pending := []uint64{uint64(b.Root())}; len(pending) > 0; pending = pending[1:] {
			id := pending[0]
			if seen[id] || id >= uint64(tx.Size()/size) {
				return fmt.Errorf("%w: a link to page %d is wrong", segment.ErrDamaged, id)
			}
			seen[id] = true
			children, err := links(file, int64(id)*size)
			if err != nil {
				return fmt.Errorf("%w: page %d: %w", segment.ErrDamaged, id, err)
			}
			pending = append(pending, children...)
		}
		return nil
	}
	if err := walk(tx.Cursor().Bucket()); err != nil {
		return err
	}
	return tx.ForEach(func(_ []byte, b *bbolt.Bucket) error { return walk(b) })
}

// checkInline is for a bucket that has no page of its own. If that is no leaf, it can only lead to itself.
func checkInline(b *bbolt.Bucket) error {
	if b.Stats().InlineBucketInuse == 0 { // which counts only a leaf
		return fmt.Errorf("%w: an inline bucket is no leaf", segment.ErrDamaged)
	}
	return nil
}

// links returns the pages that bbolt may go to from the page at an offset.
func links(file *os.File, at int64) (pages []uint64, err error) {
	var head [pageHead]byte
	if _, err := file.ReadAt(head[:], at); err != nil || binary.NativeEndian.Uint16(head[flagsAt:]) == leafFlag {
		return nil, err
	}
	entries := make([]byte, branchEntry*max(1, int(binary.NativeEndian.Uint16(head[countAt:])))) // it follows the first unasked
	if _, err := file.ReadAt(entries, at+pageHead); err != nil {
		return nil, err
	}
	for ; len(entries) > 0; entries = entries[branchEntry:] {
		pages = append(pages, binary.NativeEndian.Uint64(entries[childAt:]))
	}
	return pages, nil
}
