package inbound

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const boundsSpec = `
version: 1
name: bounds
server: {admin: {listen: "127.0.0.1:0"}}
sources:
  - {name: in, type: http, listen: "127.0.0.1:0", respond: {from: out}}
destinations:
  - {name: out, type: http, url: "{{env.SINK}}", timeout: 3s}
routes:
  - {name: all, from: [in], to: [out]}
`

// ask posts on a connection of its own, which stays open.
func ask(t *testing.T, p *rig.Process) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL("in"), "http://"))
	testkit.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testkit.Must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: relay\r\nContent-Length: 2\r\n\r\n{}")
	testkit.Must(t, err)
	return conn
}

func TestIdleCallersLeaveDescriptorsForOthers(t *testing.T) {
	t.Parallel()
	for _, built := range []*rig.Binary{rig.BuildNative(t, boundsSpec), rig.BuildStandard(t, boundsSpec)} {
		limited := *built
		limited.Path = filepath.Join(t.TempDir(), "limited")
		testkit.Must(t, os.Symlink("/bin/sh", limited.Path))
		sink := rig.NewSink(t, rig.Reply{Header: map[string]string{"Connection": "close"}})
		p := limited.Start(t, rig.Options{Args: []string{"-c", `ulimit -n 256; exec "$0"`, built.Path}, Env: rig.Env{"SINK": sink.URL}})
		for i := range 300 {
			resp, err := http.ReadResponse(bufio.NewReader(ask(t, p)), nil)
			if err != nil || resp.StatusCode != http.StatusOK {
				t.Fatalf("caller %d got %v, %v", i, resp, err)
			}
			resp.Body.Close()
		}
		equal(t, "the probe", rig.Get(t, p.Admin()+"/healthz").Code, 200)
	}
}

func TestRepliesThatNobodyReadsAreBounded(t *testing.T) {
	t.Parallel()
	const callers, size = 40, 9_000_000
	sink := rig.NewSink(t, rig.Reply{Body: strings.Repeat("x", size)})
	p := rig.BuildNative(t, boundsSpec).Start(t, rig.Options{Env: rig.Env{"SINK": sink.URL}})
	var conns []net.Conn
	for range callers {
		conns = append(conns, ask(t, p))
	}
	p.AwaitMetric(`hikyaku_messages_acked_total{source="in",status="delivered"}`, callers)
	if peak := p.PeakMemory(); peak > callers*size/3 || len(sink.Requests()) != callers {
		t.Errorf("the relay took %d MiB, and made %d requests", peak>>20, len(sink.Requests()))
	}
	for _, conn := range conns {
		conn.Close()
	}
	equal(t, "the next reply", len(rig.Post(t, p.URL("in"), "{}").Body), size)
}
