package grpc

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// maxReply bounds what is kept of a call's responses.
const maxReply = 10 << 20

// New returns a destination that calls a method. With no descriptors, it asks the server for them.
func New(s settings.GRPC, descriptors string) driver.Destination {
	return &destination{keys: s, client: client{settings: s.GRPCMethod, descriptors: descriptors}}
}

type destination struct {
	client
	keys      settings.GRPC
	pool      pool
	leftOut   metric.Counter
	replyRoom driver.BodySpace
	noReply   *host.LogSummary // nil if nobody wants replies
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) error {
	d.leftOut = h.Metrics.Counter(metric.HeadersLeftOut, h.Name)
	if h.WantReply {
		d.replyRoom = driver.SpaceForReplies(h)
		d.noReply = h.Warnings("a message was delivered, but its reply was not passed on",
			"do not send it again; have the receiver answer with less", time.Minute)
	}
	d.pool.connect = func() (*rpc.ClientConn, error) { return d.connect(d.settings.URL) }
	return d.open()
}

func (d *destination) Close() error { return d.pool.close() }

func (d *destination) Check(ctx context.Context, _ string) error {
	return d.pool.use(ctx, func(l *link) error { return d.check(ctx, l.ClientConn) })
}

// metadataFor returns what metadata can carry of a message's header, and counts the rest.
func (d *destination) metadataFor(m *message.Message, header message.Header) metadata.MD {
	key := m.IdempotencyKey()
	for i, f := range header {
		if f.Value == key {
			header[i].Value = driver.Printable(key)
		}
	}
	md, leftOut := carried(header)
	d.leftOut.Add(float64(leftOut))
	return md
}

// prepare returns the request for m, and the method, which it may have to ask about.
func (d *destination) prepare(ctx context.Context, m *message.Message) (*described, proto.Message, metadata.MD, error) {
	body, header, err := mapping.Outgoing(m, &d.keys.Payload)
	if err != nil {
		return nil, nil, nil, err
	}
	md, known := d.metadataFor(m, header), d.known.Load()
	if known == nil {
		err = d.pool.use(ctx, func(l *link) (err error) {
			known, err = d.describe(metadata.NewOutgoingContext(ctx, md), l.ClientConn)
			return err
		})
	}
	if err != nil {
		return nil, nil, nil, err
	}
	request, err := known.Message(known.method.Input(), body, header.Get("Content-Type"))
	if err != nil {
		unfit := driver.Fail(driver.Permanent, fmt.Errorf("the body does not fit %s", known.method.Input().FullName()))
		unfit.Detail = err.Error() // it quotes the body
		return nil, nil, nil, unfit
	}
	return known, request, md, nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	known, request, md, err := d.prepare(ctx, m)
	if err != nil {
		return nil, err
	}
	return d.call(ctx, known, md, request)
}

// SendBatch makes one call if the method takes a stream, and otherwise one for each.
func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	var known *described
	var shared metadata.MD
	var requests []proto.Message
	keys := sha256.New()
	for i, m := range msgs {
		described, request, md, err := d.prepare(ctx, m)
		errs[i] = err
		if err != nil {
			continue
		}
		if known = described; !known.method.IsStreamingClient() {
			_, errs[i] = d.call(ctx, known, md, request)
			continue
		}
		requests = append(requests, request)
		if shared == nil {
			shared = md
		}
		maps.DeleteFunc(shared, func(key string, values []string) bool { return !slices.Equal(values, md[key]) })
		fmt.Fprintln(keys, m.IdempotencyKey())
	}
	if requests == nil {
		return
	}
	shared.Set("idempotency-key", fmt.Sprintf("batch-%x", keys.Sum(nil)[:16]))
	_, err := d.call(ctx, known, shared, requests...)
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
}

func (d *destination) call(ctx context.Context, known *described, md metadata.MD, requests ...proto.Message) (reply *driver.Reply, err error) {
	err = d.pool.use(ctx, func(l *link) error {
		stream, end, err := d.pool.begin(metadata.NewOutgoingContext(ctx, md), l, known.shape(), d.path)
		if err != nil {
			return classify(err, nil)
		}
		defer end()
		reply, err = exchange(stream, known, requests)
		return err
	})
	if err != nil {
		return nil, err
	}
	claim := driver.Claim{Space: d.replyRoom}
	if reply.Dropped || claim.Cover(ctx, len(reply.Body), len(reply.Body)) != nil {
		if d.noReply != nil {
			d.noReply.Log("error", "it is too large, or found no room")
		}
		return &driver.Reply{Dropped: true}, nil //nolint:nilerr // the message has arrived
	}
	claim.ReleaseWith(reply.Body)
	return reply, nil
}

func exchange(stream rpc.ClientStream, known *described, requests []proto.Message) (*driver.Reply, error) {
	go func() { // a server may answer before it has read all, and its status says what went wrong
		for _, request := range requests {
			if stream.SendMsg(request) != nil {
				return
			}
		}
		_ = stream.CloseSend()
	}()
	var responses [][]byte
	size := 0
	for {
		response, err := known.receive(stream)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, classify(err, stream.Trailer())
		}
		if size += len(response); size <= maxReply {
			responses = append(responses, response)
		}
	}
	if size > maxReply {
		return &driver.Reply{Dropped: true}, nil
	}
	header, _ := stream.Header() // the call has succeeded
	reply := &driver.Reply{Header: headerOf(metadata.Join(header, stream.Trailer())).Add("Content-Type", message.TypeJSON), Body: bytes.Join(responses, []byte(","))}
	if known.method.IsStreamingServer() {
		reply.Body = slices.Concat([]byte("["), reply.Body, []byte("]"))
	}
	return reply, nil
}
