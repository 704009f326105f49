package lines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxWorkers is where reading and writing, which take turns, become the limit.
const maxWorkers = 4

// A pump feeds one stream to the relay. Its workers take turns to read a chunk,
// route their chunks in parallel, and deliver them in the order read.
type pump struct {
	in        driver.Intake
	log       *slog.Logger
	subject   string
	envelopes bool
	label     func(m *message.Message, number int) // may be nil

	reading sync.Mutex // held across a read, which may block for good
	reader  reader

	mu        sync.Mutex
	turn      sync.Cond
	issued    int // chunks read
	delivered int
	backlog   bool // whole lines have been read that are in no chunk yet
	stopped   bool
	ended     chan error
}

// run returns when r or ctx has ended and every line read has been handed over.
// A worker may stay blocked in a read of r after that.
func (p *pump) run(ctx context.Context, r io.Reader) (err error) {
	// Large chunks save writes, and smaller ones keep more cores busy.
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	p.reader = reader{r: r, limit: p.in.MaxBodyBytes(settings.BodyLimit), stride: chunkBytes / min(workers, 2), log: p.log}
	p.turn.L, p.ended = &p.mu, make(chan error, 1)
	for range workers {
		go p.work(ctx)
	}
	select {
	case err = <-p.ended:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.delivered < p.issued || p.backlog {
		p.turn.Wait()
	}
	p.stopped = true
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		return nil
	}
	return err
}

func (p *pump) work(ctx context.Context) {
	batch := &driver.Batch{InOrder: true}
	var c chunk
	for {
		ticket, ok := p.read(ctx, &c)
		if !ok {
			return
		}
		invalid := p.fill(batch, c.lines)
		p.in.Route(batch)

		p.mu.Lock()
		for p.delivered < ticket {
			p.turn.Wait()
		}
		p.mu.Unlock()
		for _, err := range c.skipped {
			p.in.Reject("too_large", true, err)
		}
		for _, err := range invalid {
			p.in.Reject("invalid", true, err)
		}
		_ = p.in.Admit(ctx, batch) // it refuses no batch that is in order
		p.mu.Lock()
		p.delivered++
		p.turn.Broadcast()
		p.mu.Unlock()
	}
}

// read fills c and returns its place in line. After ctx has ended, it still
// hands out the lines that had been read before.
func (p *pump) read(ctx context.Context, c *chunk) (ticket int, ok bool) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.reader.r == nil {
		return 0, false
	}
	if p.reader.err == nil {
		p.reader.err = ctx.Err()
	}
	err := p.reader.next(c)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		p.reader.r = nil
		if len(c.lines) > 0 {
			p.in.Reject("shutdown", true, fmt.Errorf("line %d and %d more came after intake had stopped", c.lines[0].number, len(c.lines)-1))
		}
		return 0, false
	}
	if err != nil {
		p.reader.r = nil
		p.ended <- err
	}
	p.issued++
	p.backlog = err == nil && bytes.IndexByte(p.reader.rest, '\n') >= 0
	return p.issued - 1, true
}

// fill adds a message for each line, and returns an error for each that holds none.
func (p *pump) fill(batch *driver.Batch, lines []line) (invalid []error) {
	for _, l := range lines {
		if !p.envelopes {
			m := batch.Add(l.text)
			m.Subject = p.subject
			m.Sniff(message.SniffText)
			m.SetAttribute("line", value.Int(int64(l.number)))
			if p.label != nil {
				p.label(m, l.number)
			}
		} else if m, err := message.ParseWire(l.text); err == nil {
			batch.Messages = append(batch.Messages, m)
		} else {
			invalid = append(invalid, fmt.Errorf("line %d: %w", l.number, err))
		}
	}
	return invalid
}
