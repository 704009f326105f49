package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
)

// A Change is applied whole or not at all, field by field in this order.
type Change struct {
	Put    []*Record
	Mark   []Marked
	Remove []Ref
	// SetAside are removed too, and their bytes kept.
	SetAside []Ref
}

// Marked is a mark on the record with a sequence number.
type Marked struct {
	Seq uint64
	Mark
}

// Apply returns once c is on disk.
func (f *File) Apply(c *Change) error {
	return f.update(func(tx *bbolt.Tx) error {
		meta, done := tx.Bucket(metaBucket), tx.Bucket(doneBucket)
		count := meta.Sequence()
		for _, r := range c.Put {
			b, err := tx.CreateBucketIfNotExists([]byte(r.Queue))
			if err != nil {
				return err
			}
			b.FillPercent = 1 // it is only appended to
			key := seqKey(r.Seq)
			if b.Get(key) == nil {
				count++
			}
			if err := b.Put(key, r.encode()); err != nil {
				return err
			}
			f.touch(tx, r.Size())
		}
		for _, m := range c.Mark {
			if err := done.Put(markKey(m.Seq, m.Mark), []byte{}); err != nil {
				return err
			}
		}
		for _, ref := range c.SetAside {
			key := seqKey(ref.Seq)
			if err := tx.Bucket(asideBucket).Put(key, bytes.Clone(tx.Bucket([]byte(ref.Queue)).Get(key))); err != nil {
				return err
			}
		}
		for _, ref := range slices.Concat(c.Remove, c.SetAside) {
			b, key := tx.Bucket([]byte(ref.Queue)), seqKey(ref.Seq)
			if b.Get(key) != nil {
				count--
			}
			err := b.Delete(key)
			for _, m := range marksOf(done, ref.Seq) {
				err = errors.Join(err, done.Delete(markKey(ref.Seq, m)))
			}
			if f.touch(tx, 4096); err != nil {
				return err
			}
		}
		return meta.SetSequence(count)
	})
}

func marksOf(done *bbolt.Bucket, seq uint64) (marks []Mark) {
	prefix, c := seqKey(seq), done.Cursor()
	for key, _ := c.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = c.Next() {
		route, destination, _ := strings.Cut(string(key[len(prefix):]), "\x00")
		marks = append(marks, Mark{route, destination})
	}
	return marks
}

// Usage is what a queue holds.
type Usage struct {
	Count int
	Bytes int64
	// Last is its highest sequence number.
	Last uint64
}

// Usage walks every queue, and so finds a file that has lost its structure.
func (f *File) Usage() (map[Queue]Usage, error) {
	all := map[Queue]Usage{}
	return all, f.view(func(tx *bbolt.Tx) error {
		return f.each(tx, func(ref Ref, frame []byte) error {
			u := all[ref.Queue]
			all[ref.Queue] = Usage{u.Count + 1, u.Bytes + int64(len(frame)), ref.Seq}
			return nil
		})
	})
}

// each visits the frames of all queues, each queue's in order. It counts them,
// since bbolt's pages have no checksum, and a damaged one may only look shorter.
func (f *File) each(tx *bbolt.Tx, visit func(Ref, []byte) error) error {
	var count uint64
	err := tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
		ref := Ref{Queue: Queue(name)}
		if source, destination := ref.Queue.Owner(); source == "" && destination == "" {
			return nil
		}
		return b.ForEach(func(key, frame []byte) error {
			if len(key) != 8 || binary.BigEndian.Uint64(key) <= ref.Seq {
				return fmt.Errorf("%w: %s is out of order", ErrDamaged, ref.Queue)
			}
			ref.Seq = binary.BigEndian.Uint64(key)
			f.touch(tx, len(frame))
			count++
			return visit(ref, frame)
		})
	})
	if meta := tx.Bucket(metaBucket); err == nil && meta != nil && meta.Sequence() != count {
		return fmt.Errorf("%w: its pages lead to %d records of %d", ErrDamaged, count, meta.Sequence())
	}
	return err
}

// An Outline is a record without its texts, and unchecked.
type Outline struct {
	Record
	Size  int
	Marks []Mark
}

// List returns up to limit records of a queue that come after a sequence number.
func (f *File) List(after Ref, limit int) (list []Outline, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		c, done := tx.Bucket([]byte(after.Queue)).Cursor(), tx.Bucket(doneBucket)
		for key, frame := c.Seek(seqKey(after.Seq + 1)); key != nil && len(list) < limit; key, frame = c.Next() {
			o := Outline{Record: peek(frame), Size: len(frame)}
			o.Ref = Ref{after.Queue, binary.BigEndian.Uint64(key)}
			o.Marks = marksOf(done, o.Seq)
			list = append(list, o)
			f.touch(tx, len(frame))
		}
		return nil
	})
	return list, err
}

// Read passes a record to use, which must not keep its message.
func (f *File) Read(ref Ref, use func(Record) error) error {
	return f.view(func(tx *bbolt.Tx) error {
		frame := tx.Bucket([]byte(ref.Queue)).Get(seqKey(ref.Seq))
		r, err := decode(frame)
		if err != nil {
			return err
		}
		defer f.touch(tx, max(len(frame), 4096))
		return use(r)
	})
}
