package admin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/report"
)

const (
	// A reader of the tail loses events once it is this far behind.
	tailEvents = 256
	tailBytes  = 16 << 20

	pingInterval = 15 * time.Second
	// readerPatience ends the tail of a reader that has stopped. It outlasts the wait for a ping.
	readerPatience = time.Minute
)

// A backlog is the events that one reader has yet to be sent.
type backlog struct {
	events      chan host.TailEvent
	bytes, lost atomic.Int64
}

// add never blocks. An event of any size fits in an empty backlog.
func (b *backlog) add(e host.TailEvent) {
	size := int64(len(e.Envelope))
	if total := b.bytes.Add(size); total <= tailBytes || total == size {
		select {
		case b.events <- e:
			return
		default:
		}
	}
	b.bytes.Add(-size)
	b.lost.Add(1)
}

// tail streams server-sent events until the reader leaves.
func (o operator) tail(w http.ResponseWriter, r *http.Request) {
	b := &backlog{events: make(chan host.TailEvent, tailEvents)}
	stop, err := o.host.Control.Watch(r.URL.Query().Get("source"), b.add)
	if err != nil {
		writeError(w, o.host, http.StatusNotFound, err)
		return
	}
	defer stop()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()
	for conn := http.NewResponseController(w); conn.Flush() == nil; {
		_ = conn.SetWriteDeadline(time.Now().Add(readerPatience)) // if it is closed, the flush says so
		select {
		case e := <-b.events:
			b.bytes.Add(-int64(len(e.Envelope)))
			if o.writeEvent(w, e) != nil {
				return
			}
		case <-ping.C:
			fmt.Fprint(w, ": ping\n\n")
		case <-r.Context().Done():
			return
		}
		if n := b.lost.Swap(0); n > 0 {
			fmt.Fprintf(w, ": lost %d\n\n", n)
		}
	}
}

func (o operator) writeEvent(w io.Writer, e host.TailEvent) error {
	data := struct {
		Type     string          `json:"type"`
		Envelope json.RawMessage `json:"envelope"`
		Report   *report.Message `json:"report,omitempty"`
	}{"received", e.Envelope, e.Report}
	if e.Report != nil {
		data.Type = "done"
	}
	fmt.Fprintf(w, "event: %s\ndata: ", data.Type)
	err := writeLine(w, o.host, data)
	fmt.Fprintln(w)
	return err
}
