package httpclient

import (
	"compress/gzip"
	"fmt"
	"io"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// maxDrain is how much of an unwanted answer is read to keep its connection.
const maxDrain = 256 << 10

// ReadBody completes the reply to r as [Transport.Exchange] promises, and reports
// whether it came to the end of body. Unless r wants the body, the status is the
// answer, whatever follows it.
func ReadBody(reply *driver.Reply, body io.Reader, r *Request, limit int) (whole bool, err error) {
	decoded := body
	if r.Limit > 0 && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		reply.Header = reply.Header.Without("Content-Encoding")
		decoded, err = gzip.NewReader(body)
	}
	if err == nil {
		reply.Body, err = io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, body, maxDrain)
		return err == io.EOF, nil //nolint:errorlint // an error that wraps it is no clean end
	}
	if reply.Body = nil; r.Limit > 0 && reply.Status/100 == 2 {
		return false, fmt.Errorf("reading the answer: %w", err)
	}
	return false, nil
}
