package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	amqp091 "github.com/rabbitmq/amqp091-go"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

var errNack = errors.New("the broker did not take the message, as when a queue is full")

// A publisher is a channel in confirm mode. It is safe for concurrent use.
type publisher struct {
	conn    *amqpConn
	channel *amqp091.Channel
	caught  chan struct{} // a send on it succeeds once earlier returns are recorded
	ended   chan struct{}
	reason  error // why it ended

	mu      sync.Mutex
	waiting map[*receipt]struct{}
}

// A receipt is the wait for the broker's verdict on one letter.
type receipt struct {
	*letter
	confirmation *amqp091.DeferredConfirmation
	err          error // of the write
	returned     *returned
}

// returned is the error for a letter that no queue took.
type returned struct{ reason amqp091.Error }

func (r *returned) Error() string { return "no queue is bound to take the message: " + r.reason.Reason }
func (r *returned) Unwrap() error { return &r.reason }

func newPublisher(conn *amqpConn) (*publisher, error) {
	ch, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	p := &publisher{conn: conn, channel: ch, caught: make(chan struct{}), ended: make(chan struct{}), waiting: map[*receipt]struct{}{}}
	go p.watch(ch.NotifyReturn(make(chan amqp091.Return)), ch.NotifyClose(make(chan *amqp091.Error, 1)))
	return p, ch.Confirm(false)
}

// watch takes returns from an unbuffered channel, so it has each before the client reads its confirmation.
func (p *publisher) watch(returns <-chan amqp091.Return, closed <-chan *amqp091.Error) {
	defer close(p.ended)
	for {
		select {
		case <-p.caught:
		case r, ok := <-returns:
			if !ok {
				p.reason = cmp.Or(<-closed, amqp091.ErrClosed)
				return
			}
			p.mu.Lock()
			for w := range p.waiting {
				if w.is(&r) {
					w.returned = &returned{amqp091.Error{Code: int(r.ReplyCode), Reason: r.ReplyText, Server: true}}
				}
			}
			p.mu.Unlock()
		}
	}
}

// publish writes every letter and then waits for the verdicts, until gone is closed.
func (p *publisher) publish(exchange string, letters []*letter, gone <-chan struct{}) []error {
	receipts, errs := make([]*receipt, len(letters)), make([]error, len(letters))
	for i, l := range letters {
		r := &receipt{letter: l}
		p.mu.Lock()
		receipts[i], p.waiting[r] = r, struct{}{}
		p.mu.Unlock()
		if limit := p.conn.Config.FrameSize; limit > 0 && l.headerBytes > limit { // or the broker would disconnect
			r.err = driver.Fail(driver.Permanent, fmt.Errorf("the headers are over the broker's frame size of %d bytes", limit))
		} else { // always mandatory, to learn of what no queue takes
			r.confirmation, r.err = p.channel.PublishWithDeferredConfirm(exchange, l.key, true, false, l.Publishing)
		}
	}
	for i, r := range receipts {
		errs[i] = p.verdict(r, gone)
		p.mu.Lock()
		delete(p.waiting, r)
		if errs[i] == nil && r.returned != nil {
			errs[i] = r.returned
		}
		p.mu.Unlock()
	}
	return errs
}

func (p *publisher) verdict(r *receipt, gone <-chan struct{}) error {
	if r.err == nil {
		select {
		case <-r.confirmation.Done():
		case <-gone:
			return context.Canceled
		}
	}
	switch {
	case r.err == nil && r.confirmation.Acked():
		select {
		case p.caught <- struct{}{}:
		case <-p.ended:
		}
		return nil
	case p.channel.IsClosed(): // which the client reports as a nack
		<-p.ended
		return p.reason
	}
	return cmp.Or(r.err, errNack)
}
