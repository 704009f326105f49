package wire

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxStream leaves room for the hundreds of bytes in which each token is wrapped.
const maxStream = 128 << 20

// Stream is [Server.Exchange] for a reply of server-sent events or of JSON lines.
// As the body is read, see gets each event, and fail whatever breaks the stream.
func (s *Server) Stream(req *http.Request, turns []model.Turn, see func(value.Value), fail func(error)) (io.ReadCloser, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		_, err := s.read(resp, turns)
		return nil, err
	}
	e := &events{Closer: resp.Body, lines: bufio.NewScanner(resp.Body), see: see, fail: fail}
	e.lines.Buffer(nil, maxReply)
	e.refusal = func(event value.Value) error { return s.refusal(resp, event, turns) }
	// Some SDKs never close a stream. The end of the request's context then frees its connection.
	return e, nil
}

// events passes a stream on without its comments, on which some SDKs fail.
type events struct {
	io.Closer
	lines   *bufio.Scanner
	see     func(value.Value)
	fail    func(error)
	refusal func(event value.Value) error

	size   int
	unread string
}

func (e *events) Read(p []byte) (n int, err error) {
	for e.unread == "" {
		if e.unread, err = e.next(); err != nil {
			if err != io.EOF { //nolint:errorlint // only the bare one is a clean end
				e.fail(err)
			}
			return 0, err
		}
	}
	n = copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *events) next() (string, error) {
	if !e.lines.Scan() || e.lines.Err() != nil {
		return "", cmp.Or(e.lines.Err(), io.EOF)
	}
	line := e.lines.Text()
	if e.size += len(line) + 1; e.size > maxStream {
		return "", BadOutput(0, 0, "the stream is larger than 128 MiB")
	}
	data, isData := strings.CutPrefix(line, "data:")
	switch event, _ := value.Parse(data); {
	case refused(event):
		return "", e.refusal(event)
	case event.Kind() == value.KindObject:
		e.see(event)
	case !isData && !strings.HasPrefix(line, "event:"):
		return "", nil
	}
	if isData {
		return line + "\n\n", nil
	}
	return line + "\n", nil
}
