package httpfast

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

// A receiver may answer a large request and leave most of it in the socket, which then takes no more.
func TestWriteAfterALargeRequestCanBeCancelled(t *testing.T) {
	ours, theirs := net.Pipe()
	rescue := time.AfterFunc(10*time.Second, func() { theirs.Close() })
	large := make([]byte, maxBody)
	go func() {
		_, _ = io.CopyN(io.Discard, theirs, maxBody)
		_, _ = io.WriteString(theirs, "HTTP/1.1 204 No Content\r\n\r\n")
	}()
	c, q := newConn(ours, ours), question{Request: new(httpclient.Request), ctx: t.Context()}
	if a := c.ask(q, large); !a.reusable {
		t.Fatal(a.err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if a := c.ask(question{q.Request, ctx}, large[:1]); a.err == nil || !rescue.Stop() {
		t.Errorf("the write outlasted its context: %v", a.err)
	}
}
