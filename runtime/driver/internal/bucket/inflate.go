package bucket

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
)

const gzipStart = "\x1f\x8b"

// inflateBody undoes gzip if the object's name or encoding says so, or if it is to be split.
func (g *reading) inflateBody() error {
	content := g.download.content
	named := strings.HasSuffix(g.download.object.Name, ".gz")
	if !named && content.Encoding != "gzip" && g.download.remote.JQ == nil || !bytes.HasPrefix(g.body, []byte(gzipStart)) {
		return nil
	}
	if strings.HasSuffix(content.Type, "gzip") || named && strings.HasSuffix(content.Type, "/octet-stream") {
		content.Type = ""
	}
	limit := g.source.limit
	body, err := io.ReadAll(io.LimitReader(&inflater{from: bytes.NewReader(g.body)}, int64(limit)+1))
	g.body = body
	if len(body) > limit {
		return contentError{"too_large", fmt.Errorf("it inflates to more than max_body_bytes (%d)", limit)}
	}
	return err
}

// An inflater reads gzip. An error is a [contentError], unless the download has failed.
type inflater struct {
	from    io.Reader
	failure error // of from
	gzip    *gzip.Reader
}

func (z *inflater) Read(p []byte) (n int, err error) {
	if z.gzip == nil {
		z.gzip, err = gzip.NewReader((*watched)(z))
	}
	if err == nil {
		n, err = z.gzip.Read(p)
	}
	switch {
	case err == nil:
	case z.failure != nil:
		err = z.failure
	case !errors.Is(err, io.EOF):
		err = contentError{"invalid", fmt.Errorf("its gzip is damaged: %w", err)}
	}
	return n, err
}

// watched is what an inflater reads from.
type watched inflater

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}
