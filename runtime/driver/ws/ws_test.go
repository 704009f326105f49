package ws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func TestSuiteWithAListener(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		files, address := testkit.NewTLS(t), rig.FreeAddress(t)
		client := settings.WebClient{TLS: files.Client(), Headers: settings.Map[string]{{Name: "Authorization", Value: "Bearer right"}}}
		return drivertest.Pair{
			Binary: true,
			Source: func() driver.Source {
				return Listen(settings.WebListen{Listen: address}, auth.TLS(*files.Server()), auth.Bearer(settings.BearerAuth{Tokens: []string{"right"}}))
			},
			Destination: func() driver.Destination {
				return New(settings.WS{URL: "wss://" + address, Frame: "binary", WebClient: client})
			},
		}
	})
}

// A chat is a server that repeats each message to all its clients.
type chat struct {
	url     string
	clients sync.Map
}

func newChat(t *testing.T) *chat {
	r := new(chat)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if code, err := strconv.Atoi(req.URL.Path[1:]); err == nil {
			w.WriteHeader(code)
			return
		}
		conn, err := websocket.Accept(w, req, nil)
		r.clients.Store(conn, true)
		defer r.clients.Delete(conn)
		for err == nil {
			var data []byte
			if _, data, err = conn.Read(t.Context()); err == nil {
				r.each(func(c *websocket.Conn) error { return c.Write(t.Context(), websocket.MessageText, data) })
			}
		}
	}))
	t.Cleanup(server.Close)
	r.url = "ws" + strings.TrimPrefix(server.URL, "http")
	return r
}

func (r *chat) each(do func(*websocket.Conn) error) {
	r.clients.Range(func(conn, _ any) bool {
		_ = do(conn.(*websocket.Conn)) // it may have left
		return true
	})
}

func TestSuiteWithASubscriber(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		r := newChat(t)
		return drivertest.Pair{
			Source: func() driver.Source {
				return Subscribe(settings.WSSubscribe{URL: r.url, Reconnect: settings.Reconnect{Backoff: time.Millisecond}})
			},
			Destination: func() driver.Destination { return New(settings.WS{URL: r.url}) },
			Interrupt:   func() { r.each((*websocket.Conn).CloseNow) },
		}
	})
}

func TestErrorTags(t *testing.T) {
	r := newChat(t)
	send := func(d driver.Destination, body, want string) {
		t.Helper()
		got := "sent"
		if _, err := d.Send(t.Context(), drivertest.Message(body)); err != nil {
			got = fmt.Sprint(driver.Classify(err).Class, driver.Classify(err).Tags)
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	drivertest.WantRefusal(t, drivertest.Deliver(t, drivertest.Open(t, New(settings.WS{URL: r.url + "/403"})), "x"), "[403 4xx]")
	d := drivertest.Open(t, New(settings.WS{URL: r.url}))
	send(d, "\xff", "permanent [ws:invalid_utf8]")
	for code, want := range map[websocket.StatusCode]string{1000: "sent", 1011: "transient [ws:close_1011]"} {
		send(d, "x", "sent")
		l, _ := d.(*destination).outlet.Get(t.Context())
		testkit.Eventually(t, "the close", func() bool {
			r.each(func(c *websocket.Conn) error { return c.Close(code, "") })
			select {
			case <-l.Ended():
				return true
			default:
				return false
			}
		})
		send(d, "x", want)
	}
}
