package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/segment"
)

// Salvage passes every readable record of a stopped relay's file to use, each
// queue's in order. It changes nothing. use must not keep the message.
func Salvage(path string, use func(Record) error) (found segment.Findings, err error) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return found, cmp.Or(err, errors.New("the file is empty"))
	}
	f, err := open(path, false)
	if err == nil {
		defer f.close()
		// The first walk gives nothing out, so that a search can start afresh.
		err = f.read(func(Record) error { return nil }, func([]byte) error {
			found.Unreadable++
			return nil
		})
	}
	if errors.Is(err, segment.ErrDamaged) {
		return segment.Findings{Damage: err}, search(path, use)
	} else if err != nil {
		return found, err
	}
	return found, f.read(use, func([]byte) error { return nil })
}

// search finds frames by their magic and their checksum.
func search(path string, use func(Record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	read := func(at int64) (Record, error) {
		head := make([]byte, frameHead)
		if _, err := file.ReadAt(head, at); err != nil {
			return Record{}, err
		}
		size := int64(frameHead) + int64(binary.BigEndian.Uint32(head[len(magic):]))
		if at+size > info.Size() {
			return Record{}, segment.ErrUnreadable
		}
		frame := make([]byte, size)
		if _, err := file.ReadAt(frame, at); err != nil {
			return Record{}, err
		}
		return decode(frame)
	}
	places := map[uint64]int64{} // a record may be in several pages, of which all but one are free
	in := bufio.NewReader(file)
	for at := int64(0); ; {
		chunk, err := in.ReadSlice(magic[0])
		at += int64(len(chunk))
		if errors.Is(err, io.EOF) {
			break
		} else if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return err
		}
		if rest, _ := in.Peek(len(magic) - 1); string(rest) == magic[1:] {
			if r, err := read(at - 1); err == nil {
				places[r.Seq] = at - 1
			}
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(places)) {
		r, err := read(places[seq])
		if err == nil {
			err = use(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
