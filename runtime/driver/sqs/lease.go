package sqs

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

const (
	perCall = 10
	// linger is how long a delete waits for others to share its call.
	linger = 100 * time.Millisecond
	tries  = 3
)

// leases keeps received messages hidden, and then deletes them or gives them back.
// It needs no connection, so it goes on while receives fail.
type leases struct {
	host             *driver.Host
	queue            *queue
	failures         *host.LogSummary
	deletes, returns outbox
}

func newLeases(h *driver.Host, q *queue) *leases {
	l := &leases{host: h, queue: q, failures: h.Warnings("the queue was not told of a message, which may come again",
		"check that the relay may call DeleteMessage and ChangeMessageVisibility", time.Minute)}
	l.deletes.send = func(changes []change) { l.tell(changes, l.delete) }
	l.returns.send = func(changes []change) { l.tell(changes, l.hide) }
	return l
}

// flush returns when the queue has been told of all that is settled.
func (l *leases) flush() {
	l.deletes.flush()
	l.returns.flush()
}

// A lease is the hold on one message.
type lease struct {
	*leaseGroup
	receipt  *string
	receives int
}

// A leaseGroup is the leases of one receive, which are renewed together.
type leaseGroup struct {
	owner      *leases
	visibility time.Duration

	mu      sync.Mutex
	members []*lease
	renewal *time.Timer
}

func (l *leases) hold(messages []types.Message, visibility time.Duration) []*lease {
	if len(messages) == 0 {
		return nil
	}
	h := &leaseGroup{owner: l, visibility: visibility}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range messages {
		receives, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
		h.members = append(h.members, &lease{leaseGroup: h, receipt: m.ReceiptHandle, receives: max(receives, 1)})
	}
	h.renewal = time.AfterFunc(visibility/2, h.renew)
	return slices.Clone(h.members)
}

func (h *leaseGroup) renew() {
	var changes []change
	h.mu.Lock()
	for _, l := range h.members {
		changes = append(changes, change{l.receipt, h.visibility})
	}
	if changes != nil && h.owner.host.Work.Err() == nil {
		h.renewal.Reset(h.visibility / 2)
	}
	h.mu.Unlock()
	h.owner.tell(changes, h.owner.hide)
}

// Settle implements [subscribe.Settler].
func (l *lease) Settle(final bool) {
	if !final {
		l.giveBack(backoff.Wait(l.receives, time.Second, l.visibility, "equal"))
		return
	}
	l.end()
	l.owner.deletes.add(change{receipt: l.receipt})
}

func (l *lease) giveBack(after time.Duration) {
	l.end()
	l.owner.returns.add(change{l.receipt, after})
}

func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.members = slices.DeleteFunc(l.members, func(other *lease) bool { return other == l }); len(l.members) == 0 {
		l.renewal.Stop()
	}
}

// A change is the deletion of a message, or a new time for it to stay hidden.
type change struct {
	receipt *string
	hidden  time.Duration
}

// tell makes a call, and again for the changes that may yet work.
func (l *leases) tell(changes []change, call func(context.Context, []change) ([]types.BatchResultErrorEntry, error)) {
	for try := 1; len(changes) > 0; try++ {
		ctx, cancel := context.WithTimeout(l.host.Work, callLimit)
		refused, err := call(ctx, changes)
		cancel()
		var again []change
		for i, c := range changes {
			err := l.queue.service.Error(err)
			if j := slices.IndexFunc(refused, func(r types.BatchResultErrorEntry) bool { return aws.ToString(r.Id) == strconv.Itoa(i) }); j >= 0 {
				err = l.queue.service.EntryError(refused[j].Code, refused[j].Message, refused[j].SenderFault)
			}
			if err != nil && try < tries && driver.Classify(err).Class != driver.Permanent {
				again = append(again, c)
			} else if err != nil {
				l.failures.Log("error", driver.Explain(err))
			}
		}
		changes = again
		if again != nil && backoff.Sleep(l.host.Work, time.Duration(try)*linger) != nil {
			return
		}
	}
}

func (l *leases) delete(ctx context.Context, changes []change) ([]types.BatchResultErrorEntry, error) {
	input := &awssqs.DeleteMessageBatchInput{QueueUrl: l.queue.url}
	for i, c := range changes {
		input.Entries = append(input.Entries, types.DeleteMessageBatchRequestEntry{Id: amazon.EntryID(i), ReceiptHandle: c.receipt})
	}
	out, err := l.queue.client.DeleteMessageBatch(ctx, input)
	if err != nil {
		return nil, err
	}
	return out.Failed, nil
}

func (l *leases) hide(ctx context.Context, changes []change) ([]types.BatchResultErrorEntry, error) {
	input := &awssqs.ChangeMessageVisibilityBatchInput{QueueUrl: l.queue.url}
	for i, c := range changes {
		input.Entries = append(input.Entries, types.ChangeMessageVisibilityBatchRequestEntry{Id: amazon.EntryID(i), ReceiptHandle: c.receipt, VisibilityTimeout: amazon.Seconds(c.hidden)})
	}
	out, err := l.queue.client.ChangeMessageVisibilityBatch(ctx, input)
	if err != nil {
		return nil, err
	}
	return out.Failed, nil
}

// An outbox gathers changes into calls.
type outbox struct {
	send func([]change)

	mu      sync.Mutex
	waiting []change
	timer   *time.Timer
	sending sync.WaitGroup
}

func (o *outbox) add(c change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting = append(o.waiting, c); len(o.waiting) == 1 {
		o.timer = time.AfterFunc(linger, func() {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.start()
		})
	} else if len(o.waiting) == perCall {
		o.start()
	}
}

// start sends what is waiting. The caller holds mu.
func (o *outbox) start() {
	if changes := o.waiting; changes != nil {
		o.waiting = nil
		o.timer.Stop()
		o.sending.Go(func() { o.send(changes) })
	}
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.start()
	o.sending.Wait()
}
