package grpc

import (
	"context"
	"errors"
	"fmt"
	"io"

	rpc "google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/forward"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Subscribe returns a source that makes a message of each response of a method, and calls it again when it ends.
func Subscribe(s settings.GRPCSubscribe, descriptors string) driver.Source {
	c := &subscriber{keys: s, client: client{settings: s.GRPCMethod, descriptors: descriptors}}
	return subscribe.New(c, s.Reconnect, append([]string{s.URL}, s.FailoverURLs...)...)
}

type subscriber struct {
	client
	keys settings.GRPCSubscribe
	md   metadata.MD
	host *driver.Host

	credentials *forward.CredentialFilter // made at the first call
}

func (c *subscriber) Open(h *driver.Host) error {
	var header message.Header
	for _, e := range c.keys.Headers {
		header = header.Add(e.Name, e.Value)
	}
	c.md, c.host = metadataOf(header), h
	return c.open()
}

func (c *subscriber) Probe(ctx context.Context, url string) error {
	conn, err := c.connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.check(ctx, conn)
}

func (c *subscriber) Consume(ctx context.Context, s *subscribe.Session) error {
	conn, err := c.connect(s.URL)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = c.follow(metadata.NewOutgoingContext(ctx, c.md), conn, s); ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c *subscriber) follow(ctx context.Context, conn *rpc.ClientConn, s *subscribe.Session) error {
	known, err := c.describe(ctx, conn)
	if err != nil {
		return err
	}
	if !known.method.IsStreamingServer() {
		return fmt.Errorf("%s does not stream its responses", c.path)
	}
	request, err := known.Message(known.method.Input(), []byte(c.keys.Body), "")
	if err != nil {
		return err
	}
	stream, err := begin(ctx, conn, known.shape(), c.path, rpc.MaxCallRecvMsgSize(max(s.Limit(), 4<<20)))
	if err != nil {
		return err
	}
	_, _ = stream.SendMsg(request), stream.CloseSend() // the first read has the error
	s.Connected()
	md, _ := stream.Header()
	if c.credentials == nil {
		c.credentials = forward.NewCredentialFilter(c.host, s.Intake.Settings())
	}
	header, shown := c.credentials.Header(headerOf(md)), mapping.Shown(s.URL)
	for {
		body, err := known.receive(stream)
		if err != nil {
			return err
		}
		if len(body) > s.Limit() {
			err := errors.New("it is larger than max_body_bytes as JSON")
			s.Intake.Reject("too_large", false, err)
			c.host.Log.Warn("response skipped", "error", err, "help", "raise max_body_bytes")
			continue
		}
		m := mapping.Incoming(body, c.path, header, c.path, mapping.Text("grpc.method", c.path), mapping.Text("grpc.url", shown))
		m.SetContentType(message.TypeJSON)
		_ = s.Submit(ctx, m, nil) // reading ends with ctx too
	}
}
