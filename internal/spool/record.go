// Package spool is the file of a disk buffer, on bbolt.
//
// Format 2 has these buckets. A sequence number is 8 bytes, big-endian.
//
//	meta                "version" → "2"; the bucket's own sequence counts the frames in all queues
//	queued:SOURCE       sequence number → frame, for a message as it was received
//	held:DESTINATION    sequence number → frame, for a message as its route left it
//	done                sequence number, route, NUL, destination → nothing
//	aside               sequence number → a frame that could not be read
//
// A frame describes itself and has a checksum, so that it can be found again in
// a file whose pages no longer lead to it:
//
//	magic, length (4), CRC-32C (4), and then, covered by both:
//	sequence number, key (8), Unix nanoseconds (8), flags (1), queue, NUL, route, NUL, message
//
// The message is a record of package message. Format 1 differs only in that
// each was of version 1, so such a file becomes format 2 by being marked so.
package spool

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strings"
	"sync"
	"time"
)

// magic starts a frame. A message that holds it is stored in base64, or a
// search of a damaged file could take a sender's bytes for a frame.
const magic = "\xffHKB"

const (
	frameHead = len(magic) + 4 + 4
	fixedPart = 8 + 8 + 8 + 1
)

const (
	flagInOrder = 1 << iota
	flagBeforeSecrets
	flagBase64
)

// ErrUnreadable marks a record whose bytes are not those that were written.
var ErrUnreadable = errors.New("the record fails its checksum")

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// A Queue names a bucket of records.
type Queue string

// Queued returns the queue of a source.
func Queued(source string) Queue { return Queue("queued:" + source) }

// Held returns the queue of a destination.
func Held(destination string) Queue { return Queue("held:" + destination) }

// Owner returns the name of q's source or destination, and leaves the other empty.
func (q Queue) Owner() (source, destination string) {
	switch kind, name, _ := strings.Cut(string(q), ":"); kind {
	case "queued":
		return name, ""
	case "held":
		return "", name
	}
	return "", ""
}

// A Ref names a record.
type Ref struct {
	Queue Queue
	Seq   uint64
}

// A Record is one message.
type Record struct {
	Ref
	// Key stands for its ordering key, or is 0.
	Key uint64
	At  time.Time
	// InOrder says that streams must get it before later ones.
	InOrder bool
	// Route and BeforeSecrets are those of a held message.
	Route         string
	BeforeSecrets bool
	// Message is as [message.AppendRecord] wrote it.
	Message []byte
}

// A Mark says that one delivery of a queued message is over.
type Mark struct{ Route, Destination string }

// Size returns the length of r's frame.
func (r *Record) Size() int {
	size := len(r.Message)
	if r.holdsMagic() {
		size = base64.StdEncoding.EncodedLen(size)
	}
	return frameHead + fixedPart + len(r.Queue) + len(r.Route) + 2 + size
}

func (r *Record) holdsMagic() bool { return bytes.Contains(r.Message, []byte(magic)) }

func (r *Record) encode() []byte {
	var flags byte
	if r.InOrder {
		flags |= flagInOrder
	}
	if r.BeforeSecrets {
		flags |= flagBeforeSecrets
	}
	stored := r.Message
	if r.holdsMagic() {
		flags |= flagBase64
		stored = base64.StdEncoding.AppendEncode(nil, stored)
	}
	frame := make([]byte, frameHead, r.Size())
	for _, n := range []uint64{r.Seq, r.Key, uint64(r.At.UnixNano())} {
		frame = binary.BigEndian.AppendUint64(frame, n)
	}
	frame = append(append(append(frame, flags), r.Queue...), 0)
	frame = append(append(append(frame, r.Route...), 0), stored...)
	copy(frame, magic)
	binary.BigEndian.PutUint32(frame[len(magic):], uint32(len(frame)-frameHead))
	binary.BigEndian.PutUint32(frame[len(magic)+4:], crc32.Checksum(frame[frameHead:], castagnoli()))
	return frame
}

// decode returns a record whose message may be a part of frame.
func decode(frame []byte) (Record, error) {
	r := peek(frame)
	if len(frame) < frameHead+fixedPart || binary.BigEndian.Uint32(frame[len(magic)+4:]) != crc32.Checksum(frame[frameHead:], castagnoli()) {
		return r, ErrUnreadable
	}
	queue, rest, _ := bytes.Cut(frame[frameHead+fixedPart:], []byte{0})
	route, stored, _ := bytes.Cut(rest, []byte{0})
	r.Queue, r.Route, r.Message = Queue(queue), string(route), stored
	if frame[frameHead+fixedPart-1]&flagBase64 != 0 {
		var err error
		if r.Message, err = base64.StdEncoding.AppendDecode(nil, stored); err != nil {
			return r, ErrUnreadable
		}
	}
	return r, nil
}

// peek returns the fields of fixed size, unchecked.
func peek(frame []byte) Record {
	if len(frame) < frameHead+fixedPart {
		return Record{}
	}
	number := func(i int) uint64 { return binary.BigEndian.Uint64(frame[frameHead+8*i:]) }
	flags := frame[frameHead+fixedPart-1]
	return Record{
		Ref: Ref{Seq: number(0)}, Key: number(1), At: time.Unix(0, int64(number(2))),
		InOrder: flags&flagInOrder != 0, BeforeSecrets: flags&flagBeforeSecrets != 0,
	}
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

func markKey(seq uint64, m Mark) []byte { return append(seqKey(seq), m.Route+"\x00"+m.Destination...) }
