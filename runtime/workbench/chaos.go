package workbench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/internal/cli"
	"github.com/hikyakuc/hikyakuc/internal/order"
	"github.com/hikyakuc/hikyakuc/runtime/driver/fault"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// chaosAtOnce leaves a breaker time to open while messages are still to come.
const chaosAtOnce = 10

// A tally is what became of the messages of a chaos run.
type tally struct {
	Destination  string         `json:"destination"`
	Sent         int            `json:"sent"`
	Delivered    int            `json:"delivered"`
	Filtered     int            `json:"filtered"`
	DeadLettered int            `json:"dead_lettered"`
	Waiting      int            `json:"waiting"`
	Lost         int            `json:"lost"`
	Attempts     int            `json:"attempts"`
	ServedBy     map[string]int `json:"served_by"`
	// GaveUp counts the hops that failed, as "destination: outcome".
	GaveUp map[string]int `json:"gave_up"`
}

// chaos tries the policies of a chain, with their real waits, on endpoints that are all stand-ins.
func (b *bench) chaos(ctx context.Context, o *order.Chaos) error {
	m, err := fromFlags(o.Message)
	if err == nil {
		err = b.inspect()
	}
	if err != nil {
		return err
	}
	to, err := theOne("--destination", o.Destination, "destination", b.destinations())
	if err != nil {
		return err
	}
	r, err := b.open(relay.NeedsNothing, memoryStores, noQueries, func(c *relay.Config) {
		faulty := fault.New(settings.FaultOutput{Fault: o.Fault})
		for _, e := range endpointsOf(c) {
			*e.driver = standIn(func(*message.Message) error { return nil })
			if e.owner == to {
				*e.driver = faulty
			}
		}
	})
	if err != nil {
		return err
	}
	defer r.Close()
	t := &tally{Destination: to, ServedBy: map[string]int{}, GaveUp: map[string]int{}}
	senders := chaosAtOnce
	if o.Fault.Seed != 0 {
		senders = 1 // so that each message meets the same dice
	}
	var mu sync.Mutex
	var running sync.WaitGroup
	errs := make([]error, senders)
	for first := range senders {
		running.Go(func() {
			for n := first; n < o.Count; n += senders {
				next := m.Clone()
				next.SetID(fmt.Sprint("chaos-", n+1))
				rep, err := r.Send(ctx, to, next)
				errs[first] = err
				if err != nil {
					return
				}
				mu.Lock()
				t.add(rep)
				b.progress(t.Sent, o.Count)
				mu.Unlock()
			}
		})
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	if err := b.show(r, t, t.write); err != nil || t.Lost == 0 {
		return err
	}
	return cli.WithStatus(cli.ExitNo, fmt.Errorf("%d of %d messages were neither delivered nor dead-lettered", t.Lost, t.Sent))
}

func (t *tally) add(rep *report.Message) {
	d := deliveryOf(rep)
	t.Sent++
	t.Attempts += d.Attempts
	switch {
	case d.Filtered || rep.Status == "filtered":
		t.Filtered++
	case rep.Status == "delivered":
		t.Delivered++
		t.ServedBy[cmp.Or(d.ServedBy, t.Destination)]++
	case rep.Status == "dead_lettered":
		t.DeadLettered++
	case rep.Status == "waiting":
		t.Waiting++
	default:
		t.Lost++
	}
	for _, hop := range d.Hops {
		if hop.Error != "" {
			t.GaveUp[hop.Destination+": "+hop.Outcome]++
		}
	}
}

func (t *tally) write(w io.Writer) {
	fmt.Fprintf(w, "%d sent to %s, in %d attempts\n", t.Sent, t.Destination, t.Attempts)
	for _, name := range slices.Sorted(maps.Keys(t.ServedBy)) {
		fmt.Fprintf(w, "%7d delivered by %s\n", t.ServedBy[name], name)
	}
	if t.Filtered > 0 {
		fmt.Fprintf(w, "%7d filtered out\n", t.Filtered)
	}
	if t.Waiting > 0 {
		fmt.Fprintf(w, "%7d waiting for the outage to end\n", t.Waiting)
	}
	fmt.Fprintf(w, "%7d dead-lettered\n%7d lost\n", t.DeadLettered, t.Lost)
	for _, why := range slices.Sorted(maps.Keys(t.GaveUp)) {
		fmt.Fprintf(w, "gave up on %s (%d)\n", why, t.GaveUp[why])
	}
}
