package outbound

import (
	"bytes"
	"compress/gzip"
	"context"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzip compresses each body that is not empty. It must come before signing.
func Gzip() httpclient.Option {
	return func(setup *httpclient.Setup) error {
		setup.Layers = append(setup.Layers, layer)
		return nil
	}
}

func layer(next httpclient.Sender) httpclient.Sender {
	return func(ctx context.Context, r *httpclient.Request) (*driver.Reply, error) {
		if len(r.Body) > 0 {
			r.Body = deflate(r.Body)
			r.Set("Content-Encoding", "gzip")
		}
		return next(ctx, r)
	}
}

func deflate(body []byte) []byte {
	var out bytes.Buffer
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	w.Reset(&out)
	_, _ = w.Write(body) // a buffer does not fail
	_ = w.Close()
	return out.Bytes()
}
