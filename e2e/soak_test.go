package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/oldbuffer"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var (
	soak = flag.Bool("soak", false, "run the crash suite at its full size")
	seed = flag.Uint64("seed", 1, "of the crash suite")
)

// sized returns long under -soak, and else short.
func sized(short, long int) int {
	if *soak {
		return long
	}
	return short
}

// A serial is message N of key K.
type serial struct{ K, N int }

// The moods of a ledger.
const (
	well int32 = iota
	failing
	hanging
)

// A ledger is a destination that checks the order of what it takes.
type ledger struct {
	url  string
	mood atomic.Int32

	mu         sync.Mutex
	run        string // the path that the live relay uses; a request of a killed one is too late
	taken      map[serial]bool
	latest     map[int]int
	duplicates int
}

func newLedger(t *testing.T) *ledger {
	l := &ledger{taken: map[serial]bool{}, latest: map[int]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var s serial
		body, err := io.ReadAll(r.Body)
		mood := l.mood.Load()
		if mood == hanging {
			<-r.Context().Done()
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if err != nil || mood != well || r.URL.Path != l.run || r.Context().Err() != nil || json.Unmarshal(body, &s) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if s.N < l.latest[s.K] {
			t.Errorf("%+v came after number %d", s, l.latest[s.K])
		}
		if l.taken[s] {
			l.duplicates++
		}
		l.taken[s], l.latest[s.K] = true, s.N
	}))
	t.Cleanup(server.Close)
	l.url = server.URL
	return l
}

// restart returns the URL for the next run of the relay.
func (l *ledger) restart() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run = fmt.Sprint("/", time.Now().UnixNano())
	return l.url + l.run
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.taken)
}

// send has each of keys senders post its messages in turn, each until it is
// accepted, for as long as more says. It returns how many each has had accepted.
func send(url *atomic.Pointer[string], keys int, more func(sent int) bool) []int {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: keys}}
	defer client.CloseIdleConnections()
	sent, padding := make([]int, keys), strings.Repeat("x", 1000)
	var senders sync.WaitGroup
	for k := range keys {
		senders.Go(func() {
			for more(sent[k]) {
				body := fmt.Sprintf(`{"k":%d,"n":%d,"padding":%q}`, k, sent[k], padding)
				resp, err := client.Post(*url.Load()+"/a/held", "application/json", strings.NewReader(body))
				if err == nil {
					_, _ = io.Copy(io.Discard, resp.Body) // the status is the ack
					resp.Body.Close()
				}
				if err == nil && resp.StatusCode == http.StatusAccepted {
					sent[k]++
				} else {
					time.Sleep(5 * time.Millisecond)
				}
			}
		})
	}
	senders.Wait()
	return sent
}

type soaker struct {
	*diskRelay
	plain, holder *ledger
	address       atomic.Pointer[string]
}

func newSoaker(t *testing.T, env rig.Env) *soaker {
	return &soaker{diskRelay: newDiskRelay(t, env), plain: newLedger(t), holder: newLedger(t)}
}

func (s *soaker) restart() {
	s.env["A"], s.env["HELD"] = s.plain.restart(), s.holder.restart()
	s.address.Store(new(s.start().url))
}

// settle waits for the backlog for as long as that shrinks, and checks that every accepted message got somewhere.
func (s *soaker) settle(sent []int) (accepted, deadLetters int) {
	left := func() float64 { return s.Metrics()["hikyaku_buffer_bytes"] }
	for bytes := left(); bytes > 0; bytes = left() {
		testkit.Eventually(s.t, "the backlog to shrink", func() bool { return left() < bytes })
		time.Sleep(50 * time.Millisecond)
	}
	dead := s.journaledLetters()
	equal(s.t, "exit status", s.Stop().Status, 0)
	var lines []string
	if s.spec != journalSoakSpec {
		lines = rig.Lines(readFile(s.t, s.env["DEAD"]))
	}
	for _, line := range lines {
		var e envelope
		if json.Unmarshal([]byte(line), &e) == nil { // a kill can tear a line, whose message is then still on disk
			equal(s.t, "destination of a dead letter", e.Attributes.DLQ.Destination, "a")
			dead[decode[serial](s.t, e.text())] = true
		}
	}
	for k, count := range sent {
		for n := range count {
			if m := (serial{k, n}); !s.holder.taken[m] || !s.plain.taken[m] && !dead[m] {
				s.t.Fatalf("%+v is lost", m)
			}
		}
		accepted += count
	}
	return accepted, len(dead)
}

var journalSoakSpec = strings.NewReplacer(
	`dead_letter: {type: file, path: "{{env.DEAD}}"}`, `journal: {path: "{{env.DEAD}}.db", keep: 1d}`,
	`url: "{{env.A}}"`, `url: "{{env.A}}", on_outage: dead_letter`,
).Replace(diskSpec)

// journaledLetters returns the messages that have an open dead letter in the journal, if there is one.
func (s *soaker) journaledLetters() map[serial]bool {
	dead := map[serial]bool{}
	for cursor := "0"; s.spec == journalSoakSpec && cursor != ""; {
		page := decode[struct {
			Events []struct{ ID string }
			Cursor string
		}](s.t, rig.Get(s.t, s.Admin()+"/v1/events?open=true&destination=a&limit=1000&cursor="+cursor).Body)
		for _, e := range page.Events {
			dead[decode[struct{ Message struct{ Body serial } }](s.t, rig.Get(s.t, s.Admin()+"/v1/events/"+e.ID).Body).Message.Body] = true
		}
		cursor = page.Cursor
	}
	return dead
}

func TestSoakKills(t *testing.T) {
	t.Run("journal", func(t *testing.T) {
		s := newSoaker(t, rig.Env{"TIMEOUT": "300ms"})
		s.spec = journalSoakSpec
		s.kill(sized(6, 300), true)
	})
	t.Run("healthy destinations", func(t *testing.T) { newSoaker(t, rig.Env{"TIMEOUT": "1m"}).kill(sized(6, 300), false) })
	t.Run("faulty destinations", func(t *testing.T) { newSoaker(t, rig.Env{"TIMEOUT": "300ms"}).kill(sized(6, 300), true) })
	t.Run("a lane for each key", func(t *testing.T) {
		s := newSoaker(t, rig.Env{"TIMEOUT": "300ms"})
		s.spec = strings.ReplaceAll(diskSpec, "type: http, url:", `type: http, per: {key: "{{.json.k}}", concurrency: 1}, url:`)
		s.kill(sized(6, 200), true)
	})
}

// kill kills the relay at random moments under load. With faults, its destinations also fail, hang and recover.
func (s *soaker) kill(kills int, faults bool) {
	random := rand.New(rand.NewPCG(*seed, 0))
	var over atomic.Bool
	defer over.Store(true)
	s.restart()
	sent := make(chan []int, 1)
	go func() { sent <- send(&s.address, 16, func(int) bool { return !over.Load() }) }()
	refusals := 0
	for range kills {
		for range 3 {
			if faults {
				s.plain.mood.Store(max(random.Int32N(5)-2, well))
				s.holder.mood.Store(max(random.Int32N(5)-2, well))
			}
			time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
		}
		s.Kill()
		refusals += min(strings.Count(s.Log(), "cannot be written"), 1)
		s.restart()
	}
	over.Store(true)
	s.plain.mood.Store(well)
	s.holder.mood.Store(well)
	accepted, dead := s.settle(<-sent)
	s.t.Logf("%d kills, %d of them on a full volume; %d accepted, none lost, %d dead-lettered; duplicates: %d, and %d with hold",
		kills, refusals, accepted, dead, s.plain.duplicates, s.holder.duplicates)
	if accepted == 0 || !faults && dead > 0 {
		s.t.Errorf("%d accepted, and %d dead-lettered", accepted, dead)
	}
}

// oldBacklog writes a buffer of format 1. Of each key's messages, the first half
// is held, and the plain destination has had those and the next.
func (s *soaker) oldBacklog(keys, each int) {
	var records []*spool.Record
	for n := range each {
		for k := range keys {
			r := &spool.Record{Ref: spool.Ref{Queue: "queued:in", Seq: uint64(len(records) + 1)}, Key: uint64(k + 1), At: time.Now()}
			r.Message = fmt.Appendf(nil, `{"id":"%d-%d","source":"in","subject":"/a/held","body":{"k":%[1]d,"n":%[2]d,"padding":%q}}`, k, n, strings.Repeat("x", 20000))
			if n < each/2 {
				r.Queue, r.Route = "held:held", "held"
			} else if n == each/2 {
				r.Done = []segment.Mark{{Route: "a", Destination: "a"}}
			}
			if n <= each/2 {
				s.plain.taken[serial{k, n}], s.plain.latest[k] = true, n+1
			}
			records = append(records, r)
		}
	}
	oldbuffer.Write(s.t, s.env["BUFFER"], records)
}

func TestSoakKillsDuringAnImport(t *testing.T) {
	const keys, each, kills = 10, 60, 10
	random := rand.New(rand.NewPCG(*seed, 0))
	for round := range sized(1, 20) {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			s := newSoaker(t, nil)
			s.oldBacklog(keys, each)
			interrupted := 0
			for kill := range kills {
				s.env["A"], s.env["HELD"] = s.plain.restart(), s.holder.restart()
				p := rig.Build(t, diskSpec).Launch(t, rig.Options{Env: s.env})
				time.Sleep(time.Duration(random.Int64N(int64(kill+1) * int64(15*time.Millisecond))))
				p.Kill()
				if left, _ := filepath.Glob(s.env["BUFFER"] + ".import*"); left != nil {
					interrupted++
				}
			}
			s.restart()
			accepted, _ := s.settle(slices.Repeat([]int{each}, keys))
			t.Logf("%d kills, %d of them during the import; %d imported, none lost", kills, interrupted, accepted)
		})
	}
}

const backlogSpec = `
version: 1
name: backlog
sources: [{name: in, type: http, listen: "127.0.0.1:0"}]
destinations: [{name: out, type: file, path: /dev/null}]
routes: [{name: all, from: [in], to: [out]}]
buffer: {type: disk, path: "{{env.BUFFER}}"}
server: {admin: {listen: "127.0.0.1:0"}}
`

func TestSoakBacklogDrains(t *testing.T) {
	for _, size := range []int{sized(5000, 100_000), sized(20_000, 1_000_000)} {
		path := filepath.Join(t.TempDir(), "buffer")
		store, err := segment.Open(path, segment.Options{})
		testkit.Must(t, err)
		payload, err := message.AppendRecord(nil, message.New(bytes.Repeat([]byte("x"), 500)))
		testkit.Must(t, err)
		thousand := slices.Repeat([]segment.Append{{Log: store.Log("to.out"), Record: segment.Record{Route: "all", Payload: payload}}}, 1000)
		written := make(chan error)
		for range size / len(thousand) {
			store.Write(thousand, func(err error) { written <- err })
			testkit.Must(t, <-written)
		}
		testkit.Must(t, store.Close())

		began := time.Now()
		p := rig.Build(t, backlogSpec).Start(t, rig.Options{Env: rig.Env{"BUFFER": path}})
		p.AwaitMetric(`hikyaku_delivery_attempts_total{destination="out",endpoint="out",outcome="ok"}`, float64(size))
		p.AwaitMetric("hikyaku_buffer_bytes", 0)
		t.Logf("%d messages in %v; peak memory %d MB", size, time.Since(began).Round(time.Millisecond), p.PeakMemory()/1e6)
	}
}

func TestSoakOutage(t *testing.T) {
	const keys = 50
	s, each := newSoaker(t, nil), sized(40, 2000)
	s.holder.mood.Store(failing)
	s.restart()
	sending := make(chan []int, 1)
	go func() { sending <- send(&s.address, keys, func(sent int) bool { return sent < each }) }()
	for s.plain.count() < keys*each/2 {
		before := s.plain.count()
		testkit.Eventually(t, "the other destination to go on", func() bool { return s.plain.count() > before })
	}
	peak := s.PeakMemory()
	s.Kill()
	s.restart()
	sent := <-sending
	testkit.Eventually(t, "the other destination to be current", func() bool { return s.plain.count() == keys*each })
	s.holder.mood.Store(well)
	for s.holder.count() < keys*each {
		before := s.holder.count()
		testkit.Eventually(t, "the backlog to drain", func() bool { return s.holder.count() > before })
	}
	peak = max(peak, s.PeakMemory())
	accepted, dead := s.settle(sent)
	t.Logf("%d accepted and delivered, %d dead-lettered; peak memory %d MB", accepted, dead, peak/1e6)
	if dead > 0 || peak > 100e6 && !rig.Race {
		t.Errorf("%d dead letters, and %d bytes of memory", dead, peak)
	}
}

func TestStopAndRestartDeliverEachMessageOnce(t *testing.T) {
	const keys, each = 50, 200
	s := newSoaker(t, nil)
	s.restart()
	sending := make(chan []int, 1)
	go func() { sending <- send(&s.address, keys, func(sent int) bool { return sent < each }) }()
	testkit.Eventually(t, "a third to be delivered", func() bool { return s.plain.count() >= keys*each/3 })
	equal(t, "exit status", s.Stop().Status, 0)
	equal(t, "stopped in the middle", s.plain.count() < keys*each, true)
	s.restart()
	accepted, dead := s.settle(<-sending)
	equal(t, "accepted and dead-lettered", []int{accepted, dead}, []int{keys * each, 0})
	equal(t, "delivered", []int{s.plain.count(), s.holder.count()}, []int{keys * each, keys * each})
	equal(t, "duplicates", []int{s.plain.duplicates, s.holder.duplicates}, []int{0, 0})
}
