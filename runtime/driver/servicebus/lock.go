package servicebus

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// A failed message is abandoned after a wait, so that an outage does not use up its deliveries at once.
	firstPause, longestPause = 500 * time.Millisecond, 10 * time.Second
	// These bound the time between renewals, since this clock may differ from the service's.
	minRenewal, maxRenewal = 500 * time.Millisecond, 30 * time.Second
	// lockCallLimit leaves time for another try before a lock of the default minute ends.
	lockCallLimit = 10 * time.Second
)

// A holder has the locked messages of one link, from their receipt until the service knows their outcome.
type holder struct {
	*reader
	link receiver
	// alive ends when the link is given up, and its locks with it.
	alive  context.Context
	giveUp context.CancelFunc

	// waiting lets one receive follow another at once. Between two, the SDK gives back what arrives.
	waiting chan *lock
	held    atomic.Int32
	busy    sync.WaitGroup
	renewer sync.WaitGroup
}

// A lock is the hold on one message.
type lock struct {
	received *azservicebus.ReceivedMessage
	message  *message.Message
	outcome  chan bool
}

// Settle implements [subscribe.Settler].
func (l *lock) Settle(final bool) { l.outcome <- final }

func (r *reader) newHolder(link receiver) *holder {
	h := &holder{reader: r, link: link, waiting: make(chan *lock, cap(r.room))}
	h.alive, h.giveUp = context.WithCancel(context.Background())
	h.busy.Go(h.handOver)
	return h
}

// close waits for every outcome at a stop. Otherwise the link is idle or broken.
func (h *holder) close() {
	close(h.waiting)
	if h.stopping.Err() == nil {
		h.giveUp()
	}
	h.busy.Wait()
	h.giveUp()
	h.renewer.Wait()
}

// fetch receives into the room that is reserved for n messages. With n above 1
// the order may change, as the SDK gives back a message that comes just too late.
func (h *holder) fetch(ctx context.Context, n int) error {
	messages, err := receive(ctx, h.link, n)
	h.free(n - len(messages))
	for _, m := range messages {
		l := &lock{received: m, message: h.incoming(m), outcome: make(chan bool, 1)}
		h.held.Add(1)
		h.busy.Go(func() {
			h.hold(l)
			h.held.Add(-1)
			h.free(1)
		})
		h.waiting <- l
	}
	return err
}

func (h *holder) handOver() {
	ctx, cancel := context.WithCancel(h.alive)
	defer cancel()
	defer context.AfterFunc(h.stopping, cancel)()
	for l := range h.waiting {
		if h.session.Submit(ctx, l.message, l) != nil {
			l.Settle(false)
		}
	}
}

// hold renews a lock until the message is completed or abandoned. In a session, keepSession renews.
func (h *holder) hold(l *lock) {
	var (
		renewal, pause <-chan time.Time
		stop           <-chan struct{}
	)
	link, ownLock := h.link.(*azservicebus.Receiver)
	if ownLock && l.received.LockedUntil != nil {
		renewal = time.After(halfway(*l.received.LockedUntil))
	}
	for {
		select {
		case <-renewal:
			if h.call(func(ctx context.Context) error { return link.RenewMessageLock(ctx, l.received, nil) }) {
				renewal = time.After(halfway(*l.received.LockedUntil))
			}
			continue
		case final := <-l.outcome:
			if !final {
				pause, stop = time.After(backoff.Wait(max(int(l.received.DeliveryCount), 1), firstPause, longestPause, "equal")), h.stopping.Done()
				continue
			}
			h.call(func(ctx context.Context) error { return h.link.CompleteMessage(ctx, l.received, nil) })
			return
		case <-h.alive.Done():
			return
		case <-pause:
		case <-stop:
		}
		h.call(func(ctx context.Context) error { return h.link.AbandonMessage(ctx, l.received, nil) })
		return
	}
}

// keepSession renews the lock of a session until the holder closes.
func (h *holder) keepSession(link *azservicebus.SessionReceiver) {
	h.renewer.Go(func() {
		for kept := true; kept && backoff.Sleep(h.alive, halfway(link.LockedUntil())) == nil; {
			kept = h.call(func(ctx context.Context) error { return link.RenewSessionLock(ctx, nil) })
		}
	})
}

// call makes a request about a lock, logs a failure, and reports whether the lock may still be held.
func (h *holder) call(request func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(h.alive, lockCallLimit)
	defer cancel()
	err := service.Error(request(ctx))
	if err != nil && h.alive.Err() == nil {
		h.warn(err)
	}
	return err == nil || azure.Is(err, "timeout", "server-busy", "connlost")
}

func halfway(until time.Time) time.Duration {
	return min(max(time.Until(until)/2, minRenewal), maxRenewal)
}
