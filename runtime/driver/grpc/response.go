package grpc

import (
	"runtime"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// responseWait is how long a caller has to take a large response.
const responseWait = time.Minute

// A largeResponse tells when the library has written it. It is the pool of its own bytes.
type largeResponse struct {
	mem.NopBufferPool
	encoded []byte
	written chan struct{}
}

func (r *largeResponse) Put(*[]byte) { close(r.written) }

// A codec is that of protobuf, and also knows a [largeResponse].
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if r, ok := v.(*largeResponse); ok {
		return mem.BufferSlice{mem.NewBuffer(&r.encoded, r)}, nil
	}
	return c.CodecV2.Marshal(v)
}

// send returns when a large response has been written, where the library would only
// queue it. Until then the reply that it was made from keeps its room.
func (c *call) send(response proto.Message) error {
	if proto.Size(response) <= driver.SmallBody {
		return c.SendMsg(response)
	}
	defer runtime.KeepAlive(c.reply)
	encoded, err := proto.Marshal(response)
	if err != nil {
		return status.Error(codes.Internal, "the reply cannot be encoded")
	}
	large := &largeResponse{encoded: encoded, written: make(chan struct{})}
	if err := c.SendMsg(large); err != nil {
		return err
	}
	select {
	case <-large.written:
		return nil
	case <-c.Context().Done():
		return status.FromContextError(c.Context().Err()).Err()
	case <-time.After(responseWait):
		c.conn.Close() // nothing else makes the library drop what it has queued
		return status.Error(codes.DeadlineExceeded, "the caller did not take the response")
	}
}
