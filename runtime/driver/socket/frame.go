// Package socket is what the drivers of tcp, udp and DTLS share: framing,
// serving connections and writing to one. None of them has an ack: a message is
// sent once the kernel has it.
package socket

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var (
	errTooLarge = errors.New("a message is larger than max_body_bytes")
	errCutShort = errors.New("a message was cut short")
)

type framing settings.Framing

func newFraming(s settings.Framing) (framing, error) {
	s = s.WithDefaults()
	if !slices.Contains([]int{1, 2, 4, 8}, s.LengthBytes) {
		return framing(s), errors.New("length_bytes must be 1, 2, 4 or 8")
	}
	return framing(s), nil
}

// A decoder reads the frames of a stream or of a datagram.
type decoder struct {
	framing
	in    *bufio.Reader
	limit int
	// datagram says that the input is all at hand, and so no frame is large.
	datagram bool
	// claim, if set, gets room for a large frame, until ctx ends.
	claim *driver.Claim
	ctx   context.Context
}

// next returns a frame, which may be empty, or [io.EOF]. After [errTooLarge],
// lines can be read on; any other error ends the input.
func (d *decoder) next() ([]byte, error) {
	if _, err := d.in.Peek(1); err != nil {
		return nil, err
	}
	if d.Frame == "length" {
		return d.prefixed()
	}
	var frame []byte
	for size := 0; ; {
		part, err := d.in.ReadSlice('\n')
		if d.claim != nil && d.claim.Cover(d.ctx, size+len(part), d.limit) != nil {
			return nil, errCutShort
		}
		if size += len(part); size <= d.limit+2 {
			frame = append(frame, part...)
		}
		raw, ended := d.Frame == "raw", errors.Is(err, io.EOF)
		switch {
		case raw && size > d.limit:
			return nil, errTooLarge
		case errors.Is(err, bufio.ErrBufferFull) || raw && err == nil:
			continue
		case raw && ended:
			return frame, nil
		case err != nil && !ended: // an orderly close ends a line, and a reset does not
			return nil, errCutShort
		}
		if frame = bytes.TrimSuffix(bytes.TrimSuffix(frame, []byte("\n")), []byte("\r")); size > d.limit+2 || len(frame) > d.limit {
			return nil, errTooLarge
		}
		return frame, nil
	}
}

func (d *decoder) prefixed() ([]byte, error) {
	var prefix [8]byte
	if _, err := io.ReadFull(d.in, prefix[8-d.LengthBytes:]); err != nil {
		return nil, errCutShort
	}
	size := binary.BigEndian.Uint64(prefix[:])
	switch {
	case size > uint64(d.limit):
		return nil, errTooLarge
	case size > driver.SmallBody && d.datagram:
		return nil, errCutShort
	case size > driver.SmallBody && d.claim != nil:
		frame, err := d.claim.ReadAll(d.ctx, io.LimitReader(d.in, int64(size)), int(size))
		if err != nil || uint64(len(frame)) != size {
			return nil, errCutShort
		}
		return frame, nil
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(d.in, frame); err != nil {
		return nil, errCutShort
	}
	return frame, nil
}

// each passes on the frames that are not empty, and the faults, until the input ends.
func (d *decoder) each(take func([]byte), fault func(error)) {
	for {
		frame, err := d.next()
		if errors.Is(err, errTooLarge) || errors.Is(err, errCutShort) {
			fault(err)
		} else if len(frame) > 0 {
			take(frame)
		}
		if err != nil && (d.Frame != "newline" || !errors.Is(err, errTooLarge)) {
			return
		}
	}
}

// encode returns the frame of a body, or else the tag of the fault. The lines of a batch stay lines.
func (f framing) encode(body []byte, batch bool) (frame []byte, fault string) {
	if f.Frame == "newline" {
		body = bytes.TrimRight(body, "\r\n")
	}
	switch {
	case len(body) == 0:
		return nil, "empty_body"
	case f.Frame == "raw":
		return body, ""
	case f.Frame == "length" && f.LengthBytes < 8 && uint64(len(body))>>(8*f.LengthBytes) != 0:
		return nil, "frame_too_large"
	case f.Frame == "length":
		return append(binary.BigEndian.AppendUint64(nil, uint64(len(body)))[8-f.LengthBytes:], body...), ""
	case batch || !bytes.ContainsRune(body, '\n'):
		return append(slices.Clip(body), '\n'), ""
	}
	if _, isJSON := value.Parse(value.View(body)); isJSON {
		return append(value.AppendCompact(nil, value.View(body)), '\n'), ""
	}
	return nil, "newline_in_body"
}
