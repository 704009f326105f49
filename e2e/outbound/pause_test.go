package outbound

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const pauseSpec = `
version: 1
name: pause
server: {admin: {disabled: true}}
defaults: {timeout: 400ms}
sources:
  - {name: in, type: stdin}
destinations:
  - {name: socket, type: tcp, url: "{{env.TCP}}"}
  - {name: web, type: ws, url: "{{env.WS}}"}
dead_letter: {type: file, path: dead.jsonl}
routes:
  - {name: all, from: [in], to: [socket, web]}
`

// Each peer pauses for several timeouts, and then answers every message.
func TestPeerThatPausesGetsEveryMessageOnce(t *testing.T) {
	t.Parallel()
	const count, pause = 3000, 2 * time.Second
	counts := make(chan int, 8)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		time.Sleep(pause)
		n := 0
		for lines := bufio.NewScanner(conn); lines.Scan(); n++ {
			fmt.Fprintln(conn, "ok")
		}
		counts <- n
	}()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		time.Sleep(pause)
		n := 0
		for err == nil {
			if _, _, err = conn.Read(t.Context()); err == nil {
				n++
				err = conn.Write(t.Context(), websocket.MessageText, []byte("ok"))
			}
		}
		counts <- n
	}))
	defer web.Close()
	result := rig.BuildNative(t, pauseSpec).Run(t, rig.Options{
		Env:   rig.Env{"TCP": "tcp://" + listener.Addr().String(), "WS": "ws" + strings.TrimPrefix(web.URL, "http")},
		Stdin: strings.Repeat(strings.Repeat("x", 4096)+"\n", count),
	})
	if first, second := <-counts, <-counts; first != count || second != count || result.Status != 0 || result.Read("dead.jsonl") != "" {
		t.Errorf("the peers got %d and %d, and the relay exited %d: %.2000s", first, second, result.Status, result.Stderr)
	}
}
