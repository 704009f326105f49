package bucket

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxLetter is how much of a line over the limit goes in one dead letter.
const maxLetter = 16 << 20

var errFailed = errors.New("an earlier message has failed")

// A contentError is a fault of an object's content, which reading it again would not mend.
type contentError struct {
	reason string
	error
}

// A reading takes one object from its listing to its disposal.
type reading struct {
	source   *source
	record   string
	download download

	// What was found out ahead of its turn, once ready is closed.
	ready      chan struct{}
	remembered bool
	delivered  bool
	body       []byte // nil unless all of it has been downloaded
	err        error

	// open counts the unsettled messages, and one more until the last is handed over.
	open   atomic.Int64
	failed atomic.Bool
	flawed bool // set before the last is handed over
}

func (s *source) begin(ctx context.Context, r *remote, o Object, record string) *reading {
	g := &reading{source: s, record: record, download: download{remote: r, ctx: ctx, object: o}, ready: make(chan struct{})}
	go func() {
		defer close(g.ready)
		if g.delivered = s.ledger.wasDelivered(record); g.delivered {
			return
		}
		if g.remembered, g.err = r.remembers(ctx, record); !g.remembered && g.err == nil && o.Size <= int64(min(smallObject, s.limit)) {
			g.err = g.fetch()
		}
	}()
	return g
}

func (g *reading) fetch() error {
	defer g.download.close()
	body := bytes.NewBuffer(make([]byte, 0, g.download.object.Size+bytes.MinRead))
	_, err := body.ReadFrom(&g.download)
	g.body = body.Bytes()
	return err
}

// run hands the object's messages over.
func (g *reading) run(ctx context.Context) {
	<-g.ready
	s, o := g.source, g.download.object
	if g.remembered {
		s.ledger.release(g.record, unread)
		return
	}
	g.open.Store(1)
	switch {
	case g.err != nil || g.delivered:
	case g.download.remote.Keys.Split == settings.SplitLines:
		g.err = g.lines(ctx)
	case o.Size > int64(s.limit):
		g.err = contentError{"too_large", fmt.Errorf("it has %d bytes, and max_body_bytes is %d", o.Size, s.limit)}
	default:
		g.err = g.whole(ctx)
	}
	g.body = nil
	if f, ok := errors.AsType[contentError](g.err); ok {
		g.flawed = true
		s.in.Reject(f.reason, false, f)
		s.host.Log.Warn("an object cannot be read, and is left where it is", "object", o.Name, "error", f,
			"help", "raise max_body_bytes, use split: lines, or replace the object")
	} else if g.err != nil && !g.failed.Swap(true) {
		s.report(ctx, "reading "+o.Name, g.err)
	}
	s.inFlight.Add(1)
	if g.open.Add(-1) == 0 {
		s.disposals <- struct{}{} // so that listing cannot outrun disposal
		go g.finish()
	}
}

func (g *reading) whole(ctx context.Context) error {
	if g.body == nil {
		if err := g.fetch(); err != nil {
			return err
		}
	}
	if err := g.inflateBody(); err != nil {
		return err
	}
	var part Part
	if jq := g.download.remote.JQ; jq != nil {
		text, err := g.decode(g.body)
		if err != nil {
			return err
		}
		items, err := jq.Messages(text)
		if err == nil {
			return g.items(ctx, items)
		}
		part.SplitError = err
		g.source.host.Log.Warn("an object cannot be split, and is sent whole", "object", g.download.object.Name, "error", err,
			"help", "correct the source's split, or the object")
	}
	m := g.message(g.body, part)
	if contentType := g.download.content.Type; contentType != "" {
		m.SetContentType(contentType)
	}
	return g.submit(ctx, m)
}

// decode returns text of the object as UTF-8.
func (g *reading) decode(text []byte) ([]byte, error) {
	text, err := g.source.in.Settings().Decode.Text(text, g.download.content.Type)
	if err != nil {
		return nil, contentError{"invalid", err}
	}
	return text, nil
}

func (g *reading) items(ctx context.Context, items iter.Seq[*message.Message]) error {
	var part Part
	for item := range items {
		part.Item++
		if err := g.submit(ctx, g.message(item.Body(), part)); err != nil {
			return err
		}
	}
	return nil
}

// lines holds one line at a time. A longer one than a dead letter can take is buried in pieces.
func (g *reading) lines(ctx context.Context) error {
	defer g.download.close()
	var from io.Reader = &g.download
	if g.body != nil {
		from = bytes.NewReader(g.body)
	}
	r := bufio.NewReaderSize(from, int(min(g.download.object.Size, 64<<10)))
	start, err := r.Peek(2)
	if string(start) == gzipStart {
		r = bufio.NewReaderSize(&inflater{from: r}, 64<<10)
		start, err = r.Peek(2)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case string(start) == "\xff\xfe" || string(start) == "\xfe\xff":
		return contentError{"invalid", errors.New("it is UTF-16, and split: lines needs UTF-8")}
	}
	for part, piece := (Part{Line: 1}), 0; ; {
		text, err := readLine(r, g.source.limit+maxLetter)
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return err
		}
		if more || piece > 0 {
			piece++
			m := g.message(text, part)
			m.SetID(m.ID() + "." + strconv.Itoa(piece))
			g.bury(m)
		} else if text = trimLine(text); len(bytes.TrimSpace(text)) > 0 {
			text, err := g.decode(text)
			if err != nil {
				return err
			}
			if err := g.submit(ctx, g.message(text, part)); err != nil {
				return err
			}
		}
		if err == nil {
			part.Line, piece = part.Line+1, 0
		} else if !more {
			return nil
		}
	}
}

// readLine returns a copy of the next line, or of its start and [bufio.ErrBufferFull] if it passes limit.
func readLine(r *bufio.Reader, limit int) (line []byte, err error) {
	for {
		chunk, err := r.ReadSlice('\n')
		if line = append(line, chunk...); !errors.Is(err, bufio.ErrBufferFull) || len(line) > limit {
			return line, err
		}
	}
}

func trimLine(line []byte) []byte {
	return value.TrimBOM(bytes.TrimRight(line, "\r\n"))
}

func (g *reading) message(body []byte, p Part) *message.Message {
	d := &g.download
	id, attributes := d.remote.client.Describe(d.object, p)
	m := mapping.Incoming(body, d.object.Name, slices.Clone(d.content.Metadata), d.object.Name, attributes...)
	m.SetID(id)
	if p.Line > 0 || p.Item > 0 {
		m.MarkDecoded()
	}
	m.Sent = new(message.Sent)
	return m
}

func (g *reading) submit(ctx context.Context, m *message.Message) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case g.failed.Load(): // all of it will be read again
		return errFailed
	case len(m.Body()) > g.source.limit:
		g.bury(m)
		return nil
	}
	g.open.Add(1)
	err := driver.Submit(ctx, g.source.in, m, g)
	if err != nil {
		g.open.Add(-1)
	}
	return err
}

func (g *reading) bury(m *message.Message) {
	g.open.Add(1)
	driver.DeadLetter(g.source.in, m, "too_large", fmt.Errorf("a part of %s is longer than max_body_bytes (%d)", m.Subject, g.source.limit), g)
}

// Settle implements [driver.Ack] for each of the object's messages.
func (g *reading) Settle(o driver.Outcome) bool {
	if o.Status == driver.Failed {
		g.failed.Store(true)
	}
	if g.open.Add(-1) == 0 {
		go func() {
			g.source.disposals <- struct{}{}
			g.finish()
		}()
	}
	return true
}

// finish disposes of the object if all went well, and frees its place among the disposals.
func (g *reading) finish() {
	s, d, next := g.source, &g.download, unread
	switch {
	case g.failed.Load():
	case g.flawed:
		next = refused
	default:
		if err := d.remote.dispose(s.host.Work, d.object, g.record); err != nil && !errors.Is(err, ErrGone) {
			s.report(s.host.Work, "after reading "+d.object.Name, err)
			next = delivered
		}
	}
	s.ledger.release(g.record, next)
	<-s.disposals
	s.inFlight.Done()
}
