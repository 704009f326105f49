package jetstream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	pullExpiry = 10 * time.Second
	closeLimit = 5 * time.Second
)

// A puller feeds a session from one connection. It takes each message from the
// client at once, so that those waiting for the buffer are kept alive too. The
// consumer's limit on pending acks bounds how many that can be.
//
// An ack that cannot be sent is dropped: the server then sends its message again.
type puller struct {
	*link
	session *subscribe.Session
	waiting chan *delivery
	unsent  []*delivery // were in hand when feeding ended

	mu       sync.Mutex
	held     map[*delivery]struct{}
	lastDone string              // where the latest ack went
	open     map[uint64]struct{} // the sequences that were handed over and are not final
	highest  uint64              // of those that were handed over
}

type delivery struct {
	puller   *puller
	msg      jetstream.Msg
	count    int // from 1
	sequence uint64
}

func (p *puller) run(ctx context.Context, durable jetstream.Consumer) error {
	config := durable.CachedInfo().Config
	pulling, err := durable.Consume(p.receive,
		jetstream.PullMaxMessages(min(cap(p.waiting), cmp.Or(config.MaxRequestBatch, math.MaxInt))),
		jetstream.PullExpiry(min(pullExpiry, cmp.Or(config.MaxRequestExpires, pullExpiry))),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
			if !errors.Is(err, jetstream.ErrConsumerLeadershipChanged) { // the client pulls again by itself
				p.End(err)
			}
		}))
	if err != nil {
		return err
	}
	defer pulling.Stop()
	go p.keepAlive(config.AckWait / 2)
	p.session.Connected()
	p.feed(ctx)
	if ctx.Err() == nil {
		return context.Cause(p.Life)
	}
	p.giveBack(pulling, p.unsent)
	p.session.Wait()
	return p.confirm()
}

func (p *puller) receive(msg jetstream.Msg) {
	d := &delivery{puller: p, msg: msg}
	p.mu.Lock()
	p.held[d] = struct{}{}
	p.mu.Unlock()
	select {
	case p.waiting <- d:
	case <-p.Life.Done():
	}
}

// feed returns when ctx or the connection ends.
func (p *puller) feed(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.Life, cancel)()
	batch := p.session.NewBatch()
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-p.waiting:
			err := p.add(ctx, batch, d)
			for err == nil && len(p.waiting) > 0 && batch.Len() < subscribe.MaxBatch {
				err = p.add(ctx, batch, <-p.waiting)
			}
			for _, refused := range batch.Submit(ctx) {
				p.unsent = append(p.unsent, refused.(*delivery))
			}
			if err != nil {
				p.End(err)
				return
			}
		}
	}
}

// add puts d in the batch, or has it dead-lettered if it is too large.
func (p *puller) add(ctx context.Context, batch *subscribe.Batch, d *delivery) error {
	meta, err := d.msg.Metadata()
	if err != nil {
		return err
	}
	d.count, d.sequence = int(meta.NumDelivered), meta.Sequence.Stream
	p.mu.Lock()
	p.open[d.sequence], p.highest = struct{}{}, max(p.highest, d.sequence)
	p.mu.Unlock()
	if body := d.msg.Data(); len(body) <= p.session.Limit() {
		describe(batch.Add(body, d), d.msg, meta)
		return nil
	}
	m := message.New(d.msg.Data())
	describe(m, d.msg, meta)
	if p.session.Submit(ctx, m, d) != nil {
		p.unsent = append(p.unsent, d)
	}
	return nil
}

func (d *delivery) Settle(final bool) {
	p := d.puller
	p.mu.Lock()
	delete(p.held, d)
	if final {
		p.lastDone = d.msg.Reply()
		delete(p.open, d.sequence)
	}
	p.mu.Unlock()
	switch {
	case !final:
		_ = d.msg.NakWithDelay(p.session.Delay(d.count))
	case len(d.msg.Data()) > p.session.Limit():
		_ = d.msg.Term()
	default:
		_ = d.msg.Ack()
	}
}

// firstOpen returns the first sequence that is not known to be final.
func (p *puller) firstOpen() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := p.highest + 1
	for sequence := range p.open {
		first = min(first, sequence)
	}
	return first
}

func (p *puller) keepAlive(every time.Duration) {
	for backoff.Sleep(p.Life, every) == nil {
		p.mu.Lock()
		held := slices.Collect(maps.Keys(p.held))
		p.mu.Unlock()
		for _, d := range held {
			_ = d.msg.InProgress() // the client refuses it for one that has been answered since
		}
	}
}

// giveBack stops pulling, and only then returns what was not handed over, or that would come straight back.
func (p *puller) giveBack(pulling jetstream.ConsumeContext, unsent []*delivery) {
	closed, limit := pulling.Closed(), time.After(closeLimit)
	pulling.Drain()
	for draining := true; draining || len(p.waiting) > 0; {
		select {
		case d := <-p.waiting:
			unsent = append(unsent, d)
		case <-closed:
			draining = false
		case <-limit:
			draining = false
		}
	}
	for _, d := range unsent {
		_ = d.msg.Nak()
	}
}

// confirm repeats the last ack and waits for the answer. A consumer takes acks in order, so that vouches for all.
func (p *puller) confirm() error {
	p.mu.Lock()
	last := p.lastDone
	p.mu.Unlock()
	if last == "" {
		return p.FlushTimeout(closeLimit)
	}
	_, err := p.Request(last, []byte("+ACK"), closeLimit)
	return err
}
