package connection

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A peer is a [Transport] that reads nothing until it resumes, and hangs up after a goodbye.
type peer struct {
	resumed, closed chan struct{}
	hangUp          func()
	got             []string
}

func (p *peer) Write(frame []byte) error {
	select {
	case <-p.resumed:
		p.got = append(p.got, string(frame))
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	}
}

func (p *peer) Discard(io.Writer) error {
	<-p.closed
	return nil
}

func (p *peer) Goodbye(context.Context, <-chan struct{}) { p.got = append(p.got, "goodbye") }

func (p *peer) Close() error {
	p.hangUp()
	return nil
}

type rig struct {
	*Outlet
	peers []*peer
}

func newRig(t *testing.T) *rig {
	r := new(rig)
	r.Outlet = NewOutlet(t.Context(), func(context.Context) (*Link, error) {
		p := &peer{resumed: make(chan struct{}), closed: make(chan struct{})}
		p.hangUp = sync.OnceFunc(func() { close(p.closed) })
		r.peers = append(r.peers, p)
		return NewLink(p), nil
	})
	return r
}

// send makes an attempt of two seconds, and says how it ended.
func (r *rig) send(text string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	l, _ := r.Get(ctx)
	switch err := l.Write(ctx, text, []byte(text)); {
	case err == nil:
		return "sent"
	case driver.Classify(err).Local:
		return "waited"
	}
	return "failed"
}

func TestPeerThatPausesGetsEachMessageOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		ends := []string{r.send("a"), r.send("b"), r.send("a")}
		close(r.peers[0].resumed)
		ends = append(ends, r.send("b"), r.send("a"))
		r.Close()
		if strings.Join(ends, " ") != "failed waited waited sent sent" || len(r.peers) != 1 || !slices.Equal(r.peers[0].got, []string{"a", "b", "goodbye"}) {
			t.Errorf("the attempts %v gave %v on the first of %d connections", ends, r.peers[0].got, len(r.peers))
		}
	})
}

func TestSecondLateWriteDoesNotRepeatTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.send("a")
		r.peers[0].resumed <- struct{}{}
		r.send("b")
		close(r.peers[0].resumed)
		r.send("a")
		r.send("b")
		r.Close()
		if !slices.Equal(r.peers[0].got, []string{"a", "b", "goodbye"}) {
			t.Errorf("the peer got %v", r.peers[0].got)
		}
	})
}

func TestStuckConnectionIsReplacedAndStillDrained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range 2 {
			r.send("a")
			time.Sleep(stallLimit)
		}
		if end := r.send("b"); end != "failed" || len(r.peers) != 2 {
			t.Errorf("with two connections stuck, an attempt %s, on the last of %d", end, len(r.peers))
		}
		close(r.peers[0].resumed)
		synctest.Wait()
		r.Close()
		if !slices.Equal(r.peers[0].got, []string{"a", "goodbye"}) {
			t.Errorf("the first connection got %v", r.peers[0].got)
		}
	})
}
