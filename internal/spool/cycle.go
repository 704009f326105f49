package spool

import (
	"encoding/binary"
	"fmt"
	"io"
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
		if b == nil || b.Root() == 0 { // it has no page of its own
			return nil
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
	for id := range seen { // so far, the pages that list the buckets
		page := make([]byte, size)
		if _, err := file.ReadAt(page, int64(id)*size); err != nil {
			return fmt.Errorf("%w: page %d: %w", segment.ErrDamaged, id, err)
		}
		if isLeaf(page) && !bucketsAreWhole(io.NewSectionReader(file, int64(id)*size, tx.Size()-int64(id)*size), size) {
			return fmt.Errorf("%w: a bucket on page %d is wrong", segment.ErrDamaged, id)
		}
	}
	return tx.ForEach(func(_ []byte, b *bbolt.Bucket) error { return walk(b) })
}

// links returns the pages that bbolt may go to from the page at an offset.
func links(file *os.File, at int64) (pages []uint64, err error) {
	var head [pageHead]byte
	if _, err := file.ReadAt(head[:], at); err != nil || isLeaf(head[:]) {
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
