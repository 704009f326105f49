package azuretest

import (
	"encoding/binary"
	"slices"

	"github.com/Azure/go-amqp"
)

// The descriptors of AMQP 1.0 that the server knows.
const (
	codeOpen, codeBegin, codeAttach, codeFlow, codeTransfer = 0x10, 0x11, 0x12, 0x13, 0x14
	codeDisposition, codeDetach, codeEnd, codeClose         = 0x15, 0x16, 0x17, 0x18
	codeError, codeAccepted, codeRejected, codeReleased     = 0x1d, 0x24, 0x25, 0x26
	codeSource, codeMechanisms, codeOutcome, codeValue      = 0x28, 0x40, 0x44, 0x77
)

// A raw is one encoded value. The library does not export its frames, so this
// file cuts lists up and puts them together, and leaves the scalars to it.
type raw []byte

var null = raw{0x40}

func cut(b []byte) (first raw, rest []byte) {
	var size int
	switch kind := b[0] >> 4; kind {
	case 0x0: // a descriptor, and its value
		_, rest = cut(b[1:])
		_, rest = cut(rest)
		size = len(b) - len(rest)
	case 0xa, 0xc, 0xe:
		size = 2 + int(b[1])
	case 0xb, 0xd, 0xf:
		size = 5 + int(binary.BigEndian.Uint32(b[1:]))
	default:
		size = 1 + []int{0, 1, 2, 4, 8, 16}[kind-4]
	}
	return b[:size], b[size:]
}

// code returns the descriptor of a described value.
func (r raw) code() byte { return r[2] }

// bare returns r without its descriptor.
func (r raw) bare() raw {
	if r[0] == 0 {
		_, r = cut(r[1:])
	}
	return r
}

// at returns an item of a list or a map, or null.
func (r raw) at(index int) raw {
	var items []byte
	switch r = r.bare(); r[0] >> 4 {
	case 0xc:
		items = r[3:]
	case 0xd:
		items = r[9:]
	}
	for ; len(items) > 0; index-- {
		var item raw
		item, items = cut(items)
		if index == 0 {
			return item
		}
	}
	return null
}

// as returns the zero T for null.
func as[T any](r raw) T {
	var m amqp.Message
	_ = m.UnmarshalBinary(slices.Concat([]byte{0, 0x53, codeValue}, r.bare()))
	v, _ := m.Value.(T)
	return v
}

func encode(v any) raw {
	if r, ok := v.(raw); ok {
		return r
	}
	return marshal(&amqp.Message{Value: v})[3:]
}

func marshal(m *amqp.Message) []byte {
	b, err := m.MarshalBinary()
	if err != nil {
		panic(err)
	}
	return b
}

func compound(format byte, items ...any) raw {
	var body []byte
	for _, item := range items {
		body = append(body, encode(item)...)
	}
	head := binary.BigEndian.AppendUint32(raw{format}, uint32(4+len(body)))
	return append(binary.BigEndian.AppendUint32(head, uint32(len(items))), body...)
}

func described(code byte, fields ...any) raw {
	return append(raw{0, 0x53, code}, compound(0xd0, fields...)...)
}

func mapOf(keysAndValues ...any) raw { return compound(0xd1, keysAndValues...) }

func fault(condition, description string) raw {
	return described(codeError, amqp.Symbol(condition), description)
}
