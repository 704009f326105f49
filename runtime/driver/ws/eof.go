package ws

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
)

// The library takes the end of a connection for the end of the message that it
// is reading, and so would pass on part of one. These types hide [io.EOF] from it.

var errHungUp = errors.New("the peer hung up without a close frame")

func readStrictly(r io.Reader, p []byte) (int, error) {
	n, err := r.Read(p)
	if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	return n, err
}

type strictWriter struct{ http.ResponseWriter }

func (w strictWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	return strictConn{conn}, buffers, err
}

type strictConn struct{ net.Conn }

func (c strictConn) Read(p []byte) (int, error) { return readStrictly(c.Conn, p) }

type strictTransport struct{ http.RoundTripper }

func (t strictTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if upgraded, ok := resp.Body.(io.ReadWriteCloser); ok {
		resp.Body = strictBody{upgraded}
	}
	return resp, nil
}

type strictBody struct{ io.ReadWriteCloser }

func (b strictBody) Read(p []byte) (int, error) { return readStrictly(b.ReadWriteCloser, p) }
