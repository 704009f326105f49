package relay_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/oldbuffer"
	"github.com/hikyakuc/hikyakuc/runtime/disk"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// A feed is a source that runs a function, and then waits for the stop.
type feed func(context.Context, driver.Intake)

func (feed) Open(*driver.Host) error { return nil }

func (f feed) Run(ctx context.Context, in driver.Intake) error {
	f(ctx, in)
	<-ctx.Done()
	return nil
}

type unheard struct{}

func (unheard) Settle(driver.Outcome) bool { return true }

func messages(bodies ...string) feed {
	return func(ctx context.Context, in driver.Intake) {
		for _, body := range bodies {
			_ = driver.Submit(ctx, in, message.New([]byte(body)), unheard{}) // what is refused shows as missing
		}
	}
}

func inLines(bodies ...string) feed {
	return func(ctx context.Context, in driver.Intake) {
		b := &driver.Batch{InOrder: true}
		for _, body := range bodies {
			b.Add([]byte(body))
		}
		_ = in.Admit(ctx, b) // lines are never refused
	}
}

// A sendFunc is a destination.
type sendFunc func(context.Context, *message.Message) error

func (sendFunc) Open(*driver.Host) error { return nil }
func (sendFunc) Close() error            { return nil }

func (f sendFunc) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	return nil, f(ctx, m)
}

var (
	accepting   sendFunc = func(context.Context, *message.Message) error { return nil }
	unavailable sendFunc = func(context.Context, *message.Message) error { return driver.StatusError(503) }
	hanging     sendFunc = func(ctx context.Context, _ *message.Message) error { <-ctx.Done(); return ctx.Err() }
)

// A oneFile is a stream. All of them share a sink.
type oneFile struct{ sendFunc }

func (oneFile) Sink() string   { return "file" }
func (oneFile) BodyOnly() bool { return true }

func (f oneFile) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	for i, m := range msgs {
		errs[i] = f.sendFunc(ctx, m)
	}
}

// A bodyLog is the bodies that several destinations have got, in order.
type bodyLog struct {
	mu     sync.Mutex
	bodies []string
}

func (tr *bodyLog) after(pause time.Duration) sendFunc {
	return func(_ context.Context, m *message.Message) error {
		time.Sleep(pause)
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.bodies = append(tr.bodies, string(m.Body()))
		return nil
	}
}

func (tr *bodyLog) want(t *testing.T, bodies ...string) {
	t.Helper()
	if !slices.Equal(tr.bodies, bodies) {
		t.Errorf("got %d: %.200s\nwant %d: %.200s", len(tr.bodies), fmt.Sprint(tr.bodies), len(bodies), fmt.Sprint(bodies))
	}
}

// A stage is a relay with a disk buffer, the source "in" and the destinations "a" and "b".
type stage struct {
	path       string
	source     feed
	ordered    bool
	routes     []relay.Route
	a, b       driver.Destination
	deadLetter sendFunc
	adjust     func(*relay.Config)
}

func newStage(t *testing.T, routes ...relay.Route) *stage {
	return &stage{path: filepath.Join(t.TempDir(), "buffer"), source: messages(), routes: routes, a: accepting, b: accepting, deadLetter: accepting}
}

// prefixRoute takes the messages that start with its name.
func prefixRoute(name string, to ...string) relay.Route {
	return relay.Route{
		Settings: settings.Route{Name: name, From: []string{"in"}}, Routers: []router.Router{router.Static(to...)},
		Filter: func(m *message.Message) (bool, error) { return strings.HasPrefix(m.BodyText(), name), nil },
	}
}

func (s *stage) config() relay.Config {
	c := relay.Config{
		Sources: []relay.Source{{Settings: settings.Source{Name: "in"}, Driver: s.source}}, Routes: s.routes,
		Destinations: []relay.Destination{{Settings: settings.Destination{Name: "a"}, Driver: s.a}, {Settings: settings.Destination{Name: "b"}, Driver: s.b}},
		DeadLetter:   relay.DeadLetter{Named: true, Driver: s.deadLetter},
		Disk:         disk.Open, Buffer: settings.Buffer{Type: "disk", Path: s.path, Sync: new(false)},
	}
	c.Defaults.OnOutage = "wait"
	if s.ordered {
		oneKey := func(dst []byte, _ *message.Message) ([]byte, error) { return append(dst, 'k'), nil }
		c.Sources[0].Settings.Ordering = &settings.Ordering{Key: settings.Template{Func: oneKey}}
	}
	if s.adjust != nil {
		s.adjust(&c)
	}
	return c
}

// run runs the relay for a while on a fake clock, and returns the size of the heap just before the stop.
func (s *stage) run(t *testing.T, length time.Duration) (heapBytes uint64) {
	synctest.Test(t, func(*testing.T) {
		signals, status := make(chan os.Signal, 2), make(chan int, 1)
		program := relay.Program{Name: "backlog", Describe: func(*relay.Env) relay.Config { return s.config() }}
		go func() { status <- relay.RunInProcess(program, signals, slog.New(slog.DiscardHandler)) }()
		time.Sleep(length)
		runtime.GC()
		runtime.GC() // which empties the pools
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		heapBytes = stats.HeapAlloc
		signals <- syscall.SIGTERM
		<-status
		time.Sleep(5 * time.Minute) // for idle workers to end
	})
	return heapBytes
}

// storeOld writes a buffer of the first format, whose messages have yet to be routed.
func (s *stage) storeOld(t *testing.T, like spool.Record, bodies ...string) {
	var records []*spool.Record
	for i, body := range bodies {
		m := message.New([]byte(body))
		m.Source = "in"
		r, err := like, error(nil)
		r.Ref, r.At = spool.Ref{Queue: "queued:in", Seq: uint64(i + 1)}, time.Unix(1, 0)
		r.Message, err = message.AppendRecord(nil, m)
		testkit.Must(t, err)
		records = append(records, &r)
	}
	oldbuffer.Write(t, s.path, records)
}

func numbered(n int, prefixes ...string) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprint(prefixes[i%len(prefixes)], i))
	}
	return bodies
}

func TestLinesKeepTheirOrderBeyondWhatMemoryHolds(t *testing.T) {
	relay.UseSmallWindow(t)
	var file bodyLog
	s, input := newStage(t, prefixRoute("a", "a"), prefixRoute("b", "b")), numbered(200, "a", "b")
	s.source, s.a, s.b = inLines(input...), oneFile{file.after(time.Millisecond)}, oneFile{file.after(0)}
	s.run(t, time.Minute)
	file.want(t, input...)
}

func TestNewLinesFollowImportedOnes(t *testing.T) {
	var file bodyLog
	s, old := newStage(t, prefixRoute("a", "a")), numbered(600, "a")
	s.storeOld(t, spool.Record{InOrder: true}, old...)
	s.source, s.a = inLines("a-new", "a-newer"), oneFile{file.after(0)}
	s.run(t, time.Minute)
	file.want(t, append(old, "a-new", "a-newer")...)
}

func TestOrderSpansDestinationsAcrossARestart(t *testing.T) {
	var got bodyLog
	s := newStage(t, prefixRoute("a", "a"), prefixRoute("b", "b"))
	s.ordered, s.source, s.a, s.b = true, messages("a1", "b2"), hanging, got.after(0)
	s.adjust = func(c *relay.Config) { c.Server.ShutdownGrace = time.Second }
	s.run(t, time.Second)
	s.source, s.a = messages("b3"), got.after(time.Second)
	s.run(t, time.Minute)
	got.want(t, "a1", "b2", "b3")
}

func TestHeldBacklogRefusesNobodyAfterARestart(t *testing.T) {
	var got bodyLog
	s, held := newStage(t, prefixRoute("a", "a"), prefixRoute("b", "b")), numbered(50, "a")
	s.adjust = func(c *relay.Config) { c.Buffer.Size = 10 }
	s.ordered, s.source, s.a = true, messages(held...), unavailable
	s.run(t, time.Minute)
	s.source, s.a, s.b = messages("b1", "b2"), hanging, got.after(0)
	s.run(t, time.Second)
	got.want(t, "b1", "b2")
}

func TestImportedMessageSkipsTheDestinationsThatHadIt(t *testing.T) {
	for _, waits := range []bool{false, true} {
		var a, b bodyLog
		route := prefixRoute("m", "a", "b")
		route.Transforms = []transform.Step{{Waits: waits, Apply: accepting}}
		s := newStage(t, route)
		s.storeOld(t, spool.Record{Done: []segment.Mark{{Route: "m", Destination: "a"}}}, "m1")
		s.a, s.b = a.after(0), b.after(0)
		s.run(t, time.Minute)
		a.want(t)
		b.want(t, "m1")
	}
}

func TestFailingDeadLetterRepeatsNoOtherRoute(t *testing.T) {
	var got, letters bodyLog
	broken := prefixRoute("m2", "b")
	broken.Transforms = []transform.Step{{Apply: func(context.Context, *message.Message) error { return errors.New("broken") }}}
	s := newStage(t, prefixRoute("m", "a"), broken)
	s.ordered, s.source, s.a, s.deadLetter = true, messages("m1", "m2"), got.after(time.Millisecond), unavailable
	s.run(t, 5*time.Minute)
	s.source, s.deadLetter = messages(), letters.after(0)
	s.run(t, time.Hour) // the fake clock starts again
	got.want(t, "m1", "m2")
	letters.want(t, "m2")
}

// A serviceDown is the error of a step whose service is unavailable.
type serviceDown struct{ error }

func (serviceDown) Failure() *driver.Error { return driver.StatusError(503) }

func TestStoredMessageWaitsForTheServiceOfASecretStep(t *testing.T) {
	var got bodyLog
	var failures atomic.Int32
	route := prefixRoute("m", "a")
	route.SecretTransforms = []transform.Step{{Waits: true, Apply: func(context.Context, *message.Message) error {
		if failures.Add(-1) >= 0 {
			return serviceDown{errors.New("down")}
		}
		return nil
	}}}
	s := newStage(t, route)
	s.source, s.a = messages("m1"), unavailable
	s.run(t, time.Minute)
	failures.Store(5)
	s.source, s.a = messages(), got.after(0)
	s.run(t, time.Hour)
	got.want(t, "m1")
}

func TestLargeBodiesStayOnDisk(t *testing.T) {
	const count, size, limit = 240, 256 << 10, 36 << 20
	refusing := sendFunc(func(context.Context, *message.Message) error { return driver.StatusError(400) })
	for name, prepare := range map[string]func(*stage){
		"beside a finished sibling": func(s *stage) { s.b = unavailable },
		"for a slow dead letter":    func(s *stage) { s.b, s.deadLetter = refusing, hanging },
		"for a best-effort destination": func(s *stage) {
			s.b = hanging
			s.adjust = func(c *relay.Config) { c.Destinations[1].Settings.Required = new(false) }
		},
	} {
		s := newStage(t, prefixRoute("m", "a", "b"))
		idle := s.run(t, time.Second)
		s.source = func(ctx context.Context, in driver.Intake) {
			for range count {
				messages(strings.Repeat("m", size))(ctx, in)
				time.Sleep(10 * time.Millisecond)
			}
		}
		prepare(s)
		if heap := s.run(t, 4*time.Second); heap > idle+limit {
			t.Errorf("%s: %d MiB are in memory", name, (heap-idle)>>20)
		}
	}
}

func TestFirstOfAKeyIsNotKeptOutByThoseBehindIt(t *testing.T) {
	var got bodyLog
	s := newStage(t, prefixRoute("m", "a"))
	large, small := "m"+strings.Repeat("1", 900), "m"+strings.Repeat("2", 200)
	s.ordered, s.a = true, got.after(time.Second)
	s.adjust = func(c *relay.Config) {
		c.Disk, c.Buffer = nil, settings.Buffer{MaxBytes: 1000}
		keyed := func(dst []byte, m *message.Message) ([]byte, error) { return fmt.Append(dst, len(m.Body()) > 200), nil }
		c.Sources[0].Settings.Ordering.Key.Func = keyed
	}
	other := "m" + strings.Repeat("0", 150)
	s.source = func(ctx context.Context, in driver.Intake) {
		messages(other)(ctx, in)
		go messages(large)(ctx, in) // has the key, and no room
		time.Sleep(time.Millisecond)
		messages(small)(ctx, in)
	}
	s.run(t, time.Minute)
	got.want(t, other, large, small)
}

func TestScheduledMessageHoldsUpNoBrokerKey(t *testing.T) {
	relay.UseSmallWindow(t)
	var got bodyLog
	s := newStage(t, prefixRoute("m", "a"))
	nextWeek := func(dst []byte, m *message.Message) ([]byte, error) {
		if m.BodyText() == "m-now" {
			return dst, nil
		}
		return time.Now().AddDate(0, 0, 7).AppendFormat(dst, time.RFC3339), nil
	}
	s.a = got.after(0)
	s.adjust = func(c *relay.Config) {
		c.Destinations[0].Features = []relay.Feature{relay.Delay(settings.Delay{DeliverAt: settings.Template{Func: nextWeek}})}
	}
	s.source = func(ctx context.Context, in driver.Intake) {
		for _, body := range append(numbered(50, "m"), "m-now") {
			m := message.New([]byte(body))
			m.Sent = &message.Sent{Key: []byte("k")}
			testkit.Must(t, driver.Submit(ctx, in, m, unheard{}))
		}
	}
	s.run(t, time.Minute)
	got.want(t, "m-now")
}
