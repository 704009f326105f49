package relay_test

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
)

// TestSimulation runs random relays on a fake clock, through random traffic,
// failures, pauses, reloads, stops and power cuts. It knows a relay only as senders and
// receivers do, and holds it to the guarantees in the ledger.
//
// A seed fixes the spec, the traffic and the faults; goroutines may still
// interleave otherwise. To replay one: HIKYAKUC_SEED=n HIKYAKUC_ROUNDS=1.
func TestSimulation(t *testing.T) {
	first, _ := strconv.Atoi(cmp.Or(os.Getenv("HIKYAKUC_SEED"), "1"))
	rounds, _ := strconv.Atoi(cmp.Or(os.Getenv("HIKYAKUC_ROUNDS"), "300"))
	seeds := slices.Clone(hardSeeds)
	if os.Getenv("HIKYAKUC_SEED") != "" {
		seeds = nil
	}
	for seed := range rounds {
		seeds = append(seeds, first+seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			dir := t.TempDir()
			if seed%3 == 0 {
				relay.UseSmallWindow(t)
			}
			synctest.Test(t, func(t *testing.T) { simulate(t, rand.New(rand.NewPCG(uint64(seed), 0)), dir) })
		})
	}
}

// hardSeeds have a caller's ordered parts in a pause, or an outage that returns after a short recovery.
var hardSeeds = []int{1841, 3326, 5057, 6103, 7541, 8424, 9850, 10179, 14059, 16451, 404735}

const (
	// troubled is the time in which messages are sent and things go wrong.
	troubled = 3 * time.Minute
	// recovery is the time after that in which all must be finished.
	recovery = 50 * time.Minute
)

func simulate(t *testing.T, dice *rand.Rand, dir string) {
	w := newWorld(t, randomScenario(dice), dir)
	p := w.start(nil)
	var moments []time.Duration // soon after a message, when there is work in hand
	for range dice.IntN(5) {
		soon := pick(dice, 30*time.Millisecond, 2*time.Second, 30*time.Second)
		moments = append(moments, pick(dice, w.traffic...).at+randomTime(dice, soon))
	}
	slices.Sort(moments)
	for _, at := range moments {
		time.Sleep(time.Until(w.began.Add(at)))
		switch dice.IntN(3) {
		case 0:
			p.reload()
		case 1:
			p = w.start(p.stop())
		case 2:
			p = w.start(p.cutPower())
		}
	}
	for !w.ledger.complete() && time.Since(w.began) < troubled+recovery && !t.Failed() {
		time.Sleep(5 * time.Second)
	}
	w.ledger.audit(p)
	time.Sleep(5 * time.Minute) // whatever goroutine outlasts this fails the test
	if t.Failed() {
		t.Logf("scenario:\n%v\nlog:\n%s", w.scenario, w.log.tail())
	}
}

func randomTime(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

// A world is all that outlives a relay: senders, receivers and the disk.
type world struct {
	*scenario
	t          *testing.T
	dir        string
	began      time.Time
	ledger     *ledger
	log, pages transcript
	requests   atomic.Int64 // to all receivers
	starts     int
}

func newWorld(t *testing.T, s *scenario, dir string) *world {
	w := &world{scenario: s, t: t, dir: dir, began: time.Now()}
	w.ledger = newLedger(w)
	return w
}

// A process is one run of the relay.
type process struct {
	*world
	bufferPath string
	signals    chan os.Signal
	status     chan int
	host       atomic.Pointer[driver.Host]
	// dead says that its power is cut. It is still wound down, but nothing that it does is seen.
	dead     atomic.Bool
	stopping atomic.Bool
	timers   []*time.Timer // of pauses
	sending  sync.Map      // destination → *atomic.Int32
}

// start runs the relay on what the last one left on disk.
func (w *world) start(buffer files) *process {
	w.starts++
	p := &process{world: w, bufferPath: filepath.Join(w.dir, fmt.Sprint("buffer", w.starts)), signals: make(chan os.Signal, 2), status: make(chan int, 1)}
	for name, data := range buffer {
		testkit.Must(w.t, os.MkdirAll(p.bufferPath, 0o700))
		testkit.Must(w.t, os.WriteFile(filepath.Join(p.bufferPath, name), data, 0o600))
	}
	program := relay.Program{Name: "simulation", Describe: func(*relay.Env) relay.Config { return p.config() }}
	go func() {
		p.status <- relay.RunInProcess(program, p.signals, slog.New(slog.NewTextHandler(&w.log, nil)))
	}()
	synctest.Wait()
	for _, d := range w.Destinations {
		for _, span := range d.Pauses {
			p.schedulePause(host.Pause{Destination: d.Name, Key: span.Key}, span)
		}
	}
	return p
}

// schedulePause acts as an operator, who pauses each new process too.
func (p *process) schedulePause(what host.Pause, span pause) {
	now := time.Since(p.began)
	if now >= span.Until {
		return
	}
	set := func(on bool) {
		if err := p.host.Load().Control.Pause(what, on); err != nil {
			p.t.Error(err)
		}
	}
	p.timers = append(p.timers, time.AfterFunc(span.From-now, func() { set(true) }), time.AfterFunc(span.Until-now, func() { set(false) }))
}

func (p *process) cancelPauses() {
	for _, timer := range p.timers {
		timer.Stop()
	}
}

func (p *process) reload() {
	if err := p.host.Load().Control.Reload(); err != nil {
		p.t.Errorf("reload: %v", err)
	}
}

// files maps names to contents.
type files map[string][]byte

func (p *process) disk() files {
	all := files{}
	entries, _ := os.ReadDir(p.bufferPath) // there are none if the buffer is in memory
	for _, e := range entries {
		if data, err := os.ReadFile(filepath.Join(p.bufferPath, e.Name())); err == nil { // it may have just been deleted
			all[e.Name()] = data
		}
	}
	return all
}

func (f files) hold(text []byte) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f)), func(data []byte) bool { return bytes.Contains(data, text) })
}

func (p *process) stop() (buffer files) {
	p.cancelPauses()
	p.stopping.Store(true)
	p.signals <- syscall.SIGTERM
	if status := <-p.status; status != 0 {
		p.t.Errorf("the relay stopped with status %d", status)
	}
	return p.disk()
}

func (p *process) cutPower() (buffer files) {
	synctest.Wait()
	p.cancelPauses()
	p.dead.Store(true)
	buffer = p.disk()
	p.ledger.powerCut()
	p.signals <- syscall.SIGTERM
	p.signals <- syscall.SIGTERM
	<-p.status
	return buffer
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) tail() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()[max(t.text.Len()-6000, 0):]
}
