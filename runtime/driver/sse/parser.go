package sse

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

var errTooLarge = errors.New("an event is larger than max_body_bytes")

// fieldRoom is what a line may have besides its data.
const fieldRoom = 4096

// A parser reads the format text/event-stream.
type parser struct {
	in    *bufio.Reader
	limit int
	// id is that of the last event, whole or skipped, and retry what the server last asked for.
	id    string
	retry time.Duration
	// claim gets room for a large event, until ctx ends.
	claim driver.Claim
	ctx   context.Context

	begun, afterCR bool
	line           []byte
}

// readLine keeps only the start of a line that is too long. Its event has held bytes so far.
func (p *parser) readLine(held int) (line []byte, cut bool, err error) {
	for p.line = p.line[:0]; ; {
		if _, err := p.in.Peek(1); err != nil {
			return nil, false, err
		}
		ready, _ := p.in.Peek(p.in.Buffered()) // these cannot fail, nor can discarding them
		if p.afterCR && ready[0] == '\n' {
			_, _ = p.in.Discard(1)
			p.afterCR = false
			continue
		}
		end := bytes.IndexAny(ready, "\r\n")
		part := ready
		p.afterCR = end >= 0 && ready[end] == '\r'
		if end >= 0 {
			part, ready = ready[:end], ready[:end+1]
		}
		if err := p.claim.Cover(p.ctx, held+len(p.line)+len(part), p.limit); err != nil {
			return nil, false, err
		}
		left := p.limit + fieldRoom - len(p.line)
		p.line = append(p.line, part[:min(len(part), left)]...)
		cut = cut || len(part) > left
		_, _ = p.in.Discard(len(ready))
		if end < 0 {
			continue
		}
		if !p.begun {
			p.begun, p.line = true, value.TrimBOM(p.line)
		}
		return p.line, cut, nil
	}
}

// next returns the next event that has data. After [errTooLarge] it can read on.
// An event that the stream does not finish is dropped.
func (p *parser) next() (name string, data []byte, err error) {
	for id, tooLarge := p.id, false; ; {
		line, cut, err := p.readLine(len(data))
		if err != nil {
			return "", nil, err
		}
		field, text, _ := bytes.Cut(line, []byte(":"))
		switch text = bytes.TrimPrefix(text, []byte(" ")); {
		case len(line) == 0 && tooLarge:
			p.id = id
			return "", nil, errTooLarge
		case len(line) == 0:
			p.id = id
			if data != nil {
				return name, data[:len(data)-1], nil
			}
			name = ""
			p.free()
		case string(field) == "data":
			if tooLarge = tooLarge || cut || len(data)+len(text) > p.limit; !tooLarge {
				data = append(append(data, text...), '\n')
			}
		case string(field) == "event":
			name = string(text)
		case string(field) == "id" && !bytes.ContainsRune(text, 0):
			id = string(text)
		case string(field) == "retry":
			if ms, err := strconv.ParseUint(string(text), 10, 31); err == nil {
				p.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// free gives up what a large event needed.
func (p *parser) free() {
	if p.claim.Holds() {
		p.claim.Release()
		p.line = nil
	}
}

// each passes on a message for each event, with path as the subject of one that has no name.
func (p *parser) each(path string, take func(*message.Message), skipped func() bool) error {
	defer p.free()
	for ; ; p.free() {
		name, data, err := p.next()
		if errors.Is(err, errTooLarge) && skipped() {
			continue
		} else if err != nil {
			return err
		}
		m := message.New(data)
		m.Sniff(message.SniffText)
		m.Subject, m.Attributes = cmp.Or(name, path), message.Attributes{mapping.Text("sse.id", p.id), mapping.Text("sse.event", cmp.Or(name, "message"))}
		take(m)
	}
}
