package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"sync"
)

// Version is the format of a buffer. Formats 1 and 2 were one file of bbolt.
//
// Format 3 is a folder. Its file "format" holds the version, and is locked by
// the relay. Each log is the files LOG.NUMBER-SALT.seg, with both numbers in hex.
// A segment is a header of 8 sectors, and then frames. Numbers are big-endian.
//
//	sector:    508 bytes, and their CRC-32C (4)
//	the first: magic, and the length of the file that is known to be whole (4)
//	the rest:  a bit for each frame that is finished, by its index
//
//	frame:  magic, length of the rest (4), CRC-32C of the rest (4), and then:
//	index (4), key (8), time stored (8), time due (8), flags (1),
//	route, the number of marks, each mark's route and destination, and the payload
//
// The lowest flag is [Record.BeforeSecrets], and the next two are its [Order].
// Times are Unix nanoseconds. Text and the number of marks start with a varint.
// Every checksum starts from the salt, so no sender's bytes can pass for a frame.
const Version = 3

const (
	magic      = "\xffHKS"
	formatFile = "format"
	extension  = ".seg"

	sectorSize = 512
	sectorData = sectorSize - 4
	headerSize = 8 * sectorSize
	maxFrames  = 7 * sectorData * 8

	frameHead = len(magic) + 4 + 4
	fixedPart = 4 + 8 + 8 + 8 + 1

	flagBeforeSecrets = 1
	orderShift        = 1
)

var (
	// ErrDamaged marks a buffer that is cut short or corrupt.
	ErrDamaged = errors.New("it is damaged")
	// ErrUnreadable marks a record whose bytes are not those that were written.
	ErrUnreadable = errors.New("the record fails its checksum")
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

func checksum(salt uint32, data []byte) uint32 { return crc32.Update(salt, castagnoli(), data) }

// A Record is a payload, and what its queue must know without reading that.
type Record struct {
	// Key stands for its ordering key, or is 0.
	Key   uint64
	Order Order
	// At is when it was stored. Due, unless it is 0, is when it may be sent.
	At, Due int64
	Route   string
	// BeforeSecrets says that it lacks its route's steps from the first that uses a secret.
	BeforeSecrets bool
	// Done are the deliveries that it no longer owes, if it has yet to be routed. Only an import makes these.
	Done    []Mark
	Payload []byte
}

// A Mark names a delivery. A route's own dead letter counts as one to the destination "".
type Mark struct{ Route, Destination string }

// appendFrame leaves the index and the checksum to [seal].
func appendFrame(dst []byte, r *Record) []byte {
	start := len(dst)
	dst = append(append(dst, magic...), make([]byte, 4+4+4)...)
	for _, n := range [...]uint64{r.Key, uint64(r.At), uint64(r.Due)} {
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	flags := byte(r.Order) << orderShift
	if r.BeforeSecrets {
		flags |= flagBeforeSecrets
	}
	dst = appendText(append(dst, flags), r.Route)
	dst = binary.AppendUvarint(dst, uint64(len(r.Done)))
	for _, m := range r.Done {
		dst = appendText(appendText(dst, m.Route), m.Destination)
	}
	dst = append(dst, r.Payload...)
	binary.BigEndian.PutUint32(dst[start+len(magic):], uint32(len(dst)-start-frameHead))
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func seal(frame []byte, index int, salt uint32) {
	binary.BigEndian.PutUint32(frame[frameHead:], uint32(index))
	binary.BigEndian.PutUint32(frame[len(magic)+4:], checksum(salt, frame[frameHead:]))
}

// frameSize returns the size that the head of a frame claims.
func frameSize(head []byte) int64 {
	return int64(frameHead) + int64(binary.BigEndian.Uint32(head[len(magic):]))
}

func frameIndex(frame []byte) int { return int(binary.BigEndian.Uint32(frame[frameHead:])) }

// frameAt returns the frame that data starts with, or nil if that is not a whole one.
func frameAt(data []byte, salt uint32) []byte {
	if len(data) < frameHead+fixedPart || string(data[:len(magic)]) != magic {
		return nil
	}
	size := frameSize(data)
	if size < int64(frameHead+fixedPart) || size > int64(len(data)) || binary.BigEndian.Uint32(data[frameHead:]) >= maxFrames {
		return nil
	}
	if binary.BigEndian.Uint32(data[len(magic)+4:]) != checksum(salt, data[frameHead:size]) {
		return nil
	}
	return data[:size]
}

// peek returns the fields of fixed size.
func peek(frame []byte) Record {
	number := func(i int) uint64 { return binary.BigEndian.Uint64(frame[frameHead+4+8*i:]) }
	flags := frame[frameHead+fixedPart-1]
	return Record{
		Key: number(0), Order: Order(flags >> orderShift & 3), At: int64(number(1)), Due: int64(number(2)),
		BeforeSecrets: flags&flagBeforeSecrets != 0,
	}
}

// decode returns a record whose payload is a part of frame.
func decode(frame []byte) (Record, error) {
	r, rest, whole := peek(frame), frame[frameHead+fixedPart:], true
	length := func() int {
		n, size := binary.Uvarint(rest)
		if size <= 0 || n > uint64(len(rest)-size) {
			rest, whole = nil, false
			return 0
		}
		rest = rest[size:]
		return int(n)
	}
	text := func() string {
		n := length()
		s := string(rest[:n])
		rest = rest[n:]
		return s
	}
	r.Route = text()
	for range length() {
		r.Done = append(r.Done, Mark{text(), text()})
	}
	if !whole {
		return r, ErrUnreadable
	}
	r.Payload = rest
	return r, nil
}

// A bitmap has a bit for each frame of a segment.
type bitmap [maxFrames / 8]byte

func (b *bitmap) has(i int) bool { return b[i/8]&(1<<(i%8)) != 0 }
func (b *bitmap) set(i int)      { b[i/8] |= 1 << (i % 8) }

func encodeHeader(header *[headerSize]byte, salt uint32, whole int64, finished *bitmap) {
	copy(header[:], magic)
	binary.BigEndian.PutUint32(header[len(magic):], uint32(whole))
	for i := range headerSize / sectorSize {
		sector := header[i*sectorSize:][:sectorSize]
		if i > 0 {
			copy(sector[:sectorData], finished[(i-1)*sectorData:])
		}
		binary.BigEndian.PutUint32(sector[sectorData:], checksum(salt, sector[:sectorData]))
	}
}

// decodeHeader takes the frames of a sector that fails its checksum for unfinished.
func decodeHeader(data []byte, salt uint32, finished *bitmap) (whole int64, ok bool) {
	for i := range min(len(data), headerSize) / sectorSize {
		sector := data[i*sectorSize:][:sectorSize]
		switch {
		case binary.BigEndian.Uint32(sector[sectorData:]) != checksum(salt, sector[:sectorData]):
		case i > 0:
			copy(finished[(i-1)*sectorData:], sector[:sectorData])
		default:
			whole, ok = int64(binary.BigEndian.Uint32(sector[len(magic):])), bytes.HasPrefix(sector, []byte(magic))
		}
	}
	return whole, ok
}

// A fileName is that of a segment, taken apart.
type fileName struct {
	log    string
	number uint64
	salt   uint32
}

func (n fileName) String() string {
	return fmt.Sprintf("%s.%012x-%08x%s", n.log, n.number, n.salt, extension)
}

func parseFileName(text string) (fileName, bool) {
	text, isSegment := strings.CutSuffix(text, extension)
	dot := strings.LastIndexByte(text, '.')
	number, salt, _ := strings.Cut(text[dot+1:], "-")
	n, badNumber := strconv.ParseUint(number, 16, 64)
	s, badSalt := strconv.ParseUint(salt, 16, 32)
	return fileName{text[:max(dot, 0)], n, uint32(s)}, isSegment && dot > 0 && badNumber == nil && badSalt == nil
}
