// Package drivertest is the suite that every driver passes, and the stand-ins that it uses.
package drivertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// Patience bounds every wait. Only a failing test spends it.
const Patience = testkit.Patience

// A Pair is a destination, and a source that gets what that is sent. Where a
// protocol has only one side, the test supplies the other.
type Pair struct {
	// Each call returns a new driver, not yet open. Sources share their position, if they have one.
	Source      func() driver.Source
	Destination func() driver.Destination
	// Interrupt breaks every connection, as by restarting the server. It is nil if there is none between the two.
	Interrupt func()

	// Redelivers says that a failed message comes again by itself, and Answers that Send fails with it instead.
	Redelivers, Answers bool
	// Headers, ID and Binary say what gets through: headers, the id or idempotency key, and any bytes.
	Headers, ID, Binary bool
	// Servers are parts of the names of functions that mark a goroutine as the test server's.
	Servers []string
	// Broker is set for one, whose drivers have more rules to keep.
	Broker *Broker
}

type test struct {
	name string
	run  func(*run)
}

// Run runs the suite. It calls setUp for each test, which must not see another's messages.
// It looks for leaked goroutines, so no other test may run meanwhile.
func Run(t *testing.T, setUp func(t *testing.T) Pair) {
	tests := []test{
		{"round trip", roundTrip}, {"batch", batch}, {"redelivery after failure", redelivery},
		{"reconnect", reconnect}, {"clean shutdown", shutdown},
	}
	for i := 0; i < len(tests); i++ {
		test := tests[i]
		t.Run(test.name, func(t *testing.T) {
			r := &run{T: t, Pair: setUp(t)}
			if i == 0 && r.Broker != nil {
				tests = append(tests, brokerTests...)
			}
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { r.findLeaks(before) }) // after the drivers' own, and before the server's
			r.out = Open(t, r.Destination())
			r.start()
			test.run(r)
		})
	}
}

type run struct {
	*testing.T
	Pair
	out  driver.Destination
	in   *Intake
	stop func()
}

func (r *run) findLeaks(before goleak.Option) {
	var leaks []string
	for deadline := time.Now().Add(Patience / 3); time.Now().Before(deadline); {
		err := goleak.Find(before)
		if err == nil {
			return
		}
		leaks = slices.DeleteFunc(strings.Split(err.Error(), "Goroutine ")[1:], func(stack string) bool {
			return slices.ContainsFunc(r.Servers, func(part string) bool { return strings.Contains(stack, part) })
		})
		if len(leaks) == 0 {
			return
		}
	}
	r.Errorf("goroutines are left:\n%s", strings.Join(leaks, "\n"))
}

func (r *run) start() {
	r.in = NewIntake()
	r.stop = Start(r, r.Source(), r.in)
	r.awaitFlow()
}

// Message returns one as the relay would give it to a destination.
func Message(body string) *message.Message {
	m := message.New([]byte(body))
	m.Source, m.Subject = "test", "subject"
	m.Sniff(message.SniffAny)
	m.SetHeader("Idempotency-Key", m.ID())
	return m
}

// send returns at once, since an answer may have to wait for the source's ack.
func (r *run) send(m *message.Message, limit time.Duration) <-chan error {
	result := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		_, err := r.out.Send(ctx, m.Clone())
		result <- err
	}()
	return result
}

// awaitFlow sends probes until one arrives. Any other message that does is a fault.
func (r *run) awaitFlow() {
	r.Helper()
	probe := fmt.Sprintf(`{"probe":%d}`, time.Now().UnixNano())
	var last error
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		sent := r.send(Message(probe), 2*time.Second)
		pause := time.After(100 * time.Millisecond)
		for arrived := false; sent != nil || pause != nil; {
			select {
			case a := <-r.in.Arrivals:
				a.Ack()
				if !isProbe(a) {
					r.Errorf("%q came again", a.Body())
				}
				arrived = arrived || a.BodyText() == probe
			case last = <-sent:
				sent = nil
			case <-pause:
				pause = nil
			}
			if arrived && sent == nil {
				return
			}
		}
	}
	r.Fatalf("nothing gets through; the last send gave: %v", last)
}

func isProbe(a Arrival) bool { return strings.Contains(a.BodyText(), `"probe"`) }

func (r *run) next() Arrival {
	r.Helper()
	for {
		a := r.in.Next(r)
		if !isProbe(a) {
			return a
		}
		a.Ack()
	}
}

func roundTrip(r *run) {
	bodies := []string{`{"id":9007199254740993}`, "plain tëxt", `"` + strings.Repeat("x", 8000) + `"`}
	if r.Binary {
		bodies = append(bodies, "\x00\xff\r\n\xfe\n")
	}
	for _, body := range bodies {
		m := Message(body)
		m.SetHeader("X-Tenant", "a b")
		m.Header = append(m.Header, message.Field{Name: "Authorization", Value: "Bearer private", Wire: message.FromCaller})
		sent := r.send(m, Patience)
		a := r.next()
		a.Ack()
		testkit.Must(r, <-sent)
		switch {
		case a.BodyText() != body:
			r.Errorf("%.40q became %.40q", body, a.Body())
		case r.Headers && (a.Header.Get("X-Tenant") != "a b" || a.Header.Get("Authorization") != "" || a.ContentType() != m.ContentType()):
			r.Errorf("%.40q came as %s with %v", body, a.ContentType(), a.Header)
		case r.ID && a.IdempotencyKey() != m.ID():
			r.Errorf("id %s became %s", m.ID(), a.IdempotencyKey())
		}
	}
	if checker, ok := r.out.(driver.Checker); ok {
		testkit.Must(r, checker.Check(r.Context(), ""))
	}
}

func batch(r *run) {
	sender, ok := r.out.(driver.BatchSender)
	if !ok {
		r.Skip("the protocol has no batches")
	}
	var msgs []*message.Message
	missing := map[string]bool{}
	for n := range 25 {
		msgs = append(msgs, Message(fmt.Sprintf(`{"n":%d}`, n)))
		missing[msgs[n].BodyText()] = true
	}
	sent := make(chan error, 1)
	go func() {
		errs := make([]error, len(msgs))
		sender.SendBatch(r.Context(), msgs, errs)
		sent <- errors.Join(errs...)
	}()
	for len(missing) > 0 {
		a := r.next()
		a.Ack()
		delete(missing, a.BodyText())
	}
	testkit.Must(r, <-sent)
}

func redelivery(r *run) {
	if !r.Redelivers && !r.Answers {
		r.Skip("the protocol has no acks")
	}
	sent := r.send(Message(`{"n":1}`), Patience)
	first := r.next()
	id := first.ID()
	first.Nack()
	if err := <-sent; r.Answers {
		if err == nil || driver.Classify(err).Class == driver.Permanent {
			r.Errorf("the sender of a failed message got %v", err)
		}
		return
	}
	again := r.next()
	again.Ack()
	if again.BodyText() != `{"n":1}` || r.ID && again.ID() != id {
		r.Errorf("%s %q came in its place", again.ID(), again.Body())
	}
}

func reconnect(r *run) {
	if r.Interrupt == nil {
		r.Skip("there is no server to lose")
	}
	for range 2 {
		r.Interrupt()
		r.awaitFlow()
	}
}

// shutdown settles a message after the source has been told to stop. That ack must not be lost.
func shutdown(r *run) {
	sent := r.send(Message(`{"n":1}`), Patience)
	a, stopped := r.next(), make(chan struct{})
	go func() {
		r.stop()
		close(stopped)
	}()
	select {
	case <-stopped:
		if r.Redelivers || r.Answers {
			r.Error("the source ended with a message in flight")
		}
	case <-time.After(200 * time.Millisecond):
	}
	a.Ack()
	<-stopped
	testkit.Must(r, <-sent)
	r.start()
}
