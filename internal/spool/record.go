// Package spool reads the disk buffers of formats 1 and 2, which were one file of bbolt.
//
// They have these buckets. A sequence number is 8 bytes, big-endian.
//
//	meta                "version" → "1" or "2"; the bucket's own sequence counts the frames in all queues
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
// The message is a record of package message. The formats differ only in
// that those of format 1 are all of version 1.
package spool

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// magic starts a frame. A message that holds it was stored in base64.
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

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// A Queue names a bucket of records.
type Queue string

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
	// Done are the deliveries of a queued message that are over.
	Done []segment.Mark
}

// decode returns a record whose message may be a part of frame.
func decode(frame []byte) (Record, error) {
	r := peek(frame)
	if len(frame) < frameHead+fixedPart || binary.BigEndian.Uint32(frame[len(magic)+4:]) != crc32.Checksum(frame[frameHead:], castagnoli()) {
		return r, segment.ErrUnreadable
	}
	queue, rest, _ := bytes.Cut(frame[frameHead+fixedPart:], []byte{0})
	route, stored, _ := bytes.Cut(rest, []byte{0})
	r.Queue, r.Route, r.Message = Queue(queue), string(route), stored
	if frame[frameHead+fixedPart-1]&flagBase64 != 0 {
		var err error
		if r.Message, err = base64.StdEncoding.AppendDecode(nil, stored); err != nil {
			return r, segment.ErrUnreadable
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

// Converted returns r as a record of a log, and the name of that.
func (r *Record) Converted() (log string, _ segment.Record) {
	converted := segment.Record{Key: r.Key, At: r.At.UnixNano(), Route: r.Route, BeforeSecrets: r.BeforeSecrets, Done: r.Done, Payload: r.Message}
	source, destination := r.Queue.Owner()
	if r.Key != 0 {
		converted.Order = segment.ByTemplate
	}
	if destination != "" {
		return segment.ToDestination + "." + destination, converted
	}
	if r.InOrder && r.Key == 0 {
		var subject string
		if m, err := message.ParseRecord(r.Message); err == nil { // its reader reports any error
			subject = m.Subject
		}
		converted.Order, converted.Key = segment.ByStream, segment.ByStream.Key(source, subject)
	}
	return segment.FromSource + "." + source, converted
}
