// Package httpfast is the http source and destination on fasthttp, which costs
// half the CPU of net/http. It only moves the bytes: the rules are those of
// httpin and httpout, and one suite holds both libraries to the same answers.
package httpfast

import (
	"runtime"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpin"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpout"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Listen is [httpin.Listen]. A port that it shares with a stream is served by net/http.
func Listen(s settings.HTTPListen, options ...auth.Option) driver.Source {
	return httpin.ListenWith(newServer, s, options...)
}

// New is [httpout.New]. It leaves to net/http whatever needs HTTP/2 or a proxy, a
// redirect to another host, and a large body, which may be answered while it is sent.
func New(s settings.HTTP, options ...httpclient.Option) driver.Destination {
	return httpout.New(s, append(options, func(setup *httpclient.Setup) error {
		setup.Engine = newTransport
		return nil
	})...)
}

// takeTurns lets the other connections that have work catch up, so that a busy
// relay reads, routes and writes in rounds. Each step then finds its code in the
// cache, a peer is woken once for many writes, and a read finds the next request
// there. That saves a third of the CPU, and an idle relay does not wait.
func takeTurns() { runtime.Gosched() }

// texts copies what fasthttp is about to use again, into one allocation if it has the room.
type texts []byte

func (t *texts) keep(b []byte) string {
	*t = append(*t, b...)
	return value.View((*t)[len(*t)-len(b):])
}
