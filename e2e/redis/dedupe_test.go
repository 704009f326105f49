package redis

import (
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit/redistest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const event = `{"event":"e1"}`

// postAside sends the event, and gives its answer, which is zero if the relay died.
func (r relay) postAside() <-chan rig.Answer {
	url, answer := r.url("once"), make(chan rig.Answer, 1)
	go func() {
		a, _ := rig.Do("POST", url, strings.NewReader(event))
		answer <- a
	}()
	return answer
}

func TestRetryAfterACrashIsDelivered(t *testing.T) {
	w := newWorld(t, redistest.Standalone)
	a, b := w.start(), w.start()
	w.sink.Script(rig.Never, rig.Reply{})
	first := a.postAside()
	w.sink.Await(1)
	a.Kill()
	w.equal("the first answer", (<-first).Code, 0)
	w.equal("the retry", b.send("once", event), "desk")
	w.equal("one more", b.send("once", event), "")
}

func TestCopyWaitsForTheFirst(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hold       time.Duration
		code       int // the sink's, for the first
		deliveries int
	}{
		"which is delivered": {6 * time.Second, 200, 1}, // longer than a lease
		"which fails":        {300 * time.Millisecond, 400, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, redistest.Standalone)
			a, b := w.start(), w.start()
			release := make(chan struct{})
			w.sink.Script(rig.Reply{After: release, Code: c.code}, rig.Reply{})
			first := a.postAside()
			w.sink.Await(1)
			second := b.postAside()
			select {
			case early := <-second:
				t.Fatalf("the copy was answered %d %s", early.Code, early.Body)
			case <-time.After(c.hold):
			}
			close(release)
			w.equal("the first succeeded", (<-first).Code == 200, c.code == 200)
			answer := <-second
			w.equal("the copy's answer", answer.Code, 200)
			w.equal("it is a duplicate", strings.Contains(answer.Body, "duplicate"), c.code == 200)
			w.equal("deliveries", len(w.sink.Requests()), c.deliveries)
		})
	}
}
