package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Destination returns a destination that appends to a stream or publishes to a channel.
func Destination(s settings.RedisOutput) driver.Destination {
	return &destination{keys: s, dialer: dialer{keys: s.RedisClient}}
}

type destination struct {
	keys      settings.RedisOutput
	dialer    dialer
	client    *goredis.Client
	carrier   *mapping.Carrier
	wantReply bool
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Open(h *driver.Host) (err error) {
	if d.keys.Stream == "" && !d.keys.Channel.IsSet() {
		return errors.New("needs a stream or a channel that is not empty")
	}
	if err := d.dialer.open(h); err != nil {
		return err
	}
	d.wantReply, d.carrier = h.WantReply, mapping.NewCarrier(h, &d.keys.Payload, mapping.Protocol{Sources: []string{"redis"}})
	d.client, err = d.dialer.client(d.keys.URL)
	return err
}

func (d *destination) Close() error {
	if d.client == nil {
		return nil
	}
	return d.client.Close()
}

func (d *destination) Check(ctx context.Context, _ string) error { return d.client.Ping(ctx).Err() }

// command returns the command for m, which may outlive it. The error is a [*driver.Error].
func (d *destination) command(m *message.Message) (*goredis.Cmd, error) {
	m = m.Clone()
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	if d.keys.Stream == "" {
		d.carrier.LeaveOutAll(m, header)
		channel, err := mapping.Name("channel", d.keys.Channel, m)
		return goredis.NewCmd(context.Background(), "publish", channel, body), err
	}
	args := append(make([]any, 0, 14+2*len(header)), "xadd", d.keys.Stream)
	if d.keys.MaxLen > 0 {
		args = append(args, "maxlen", "~", d.keys.MaxLen)
	}
	args = append(args, "*")
	if layout := d.carrier.Properties(m); len(layout) > 0 && d.carrier.Untouched(m) && !d.carrier.Sets("Content-Type") {
		args = appendCopy(args, m.IdempotencyKey(), body, header, layout)
	} else {
		args = appendRelayed(args, m.IdempotencyKey(), m.Subject, body, header)
	}
	return goredis.NewCmd(context.Background(), args...), nil
}

// call returns when ctx ends, and gives use a context of its own, since the client obeys only deadlines.
func call(ctx context.Context, use func(context.Context) error) error {
	own, cancel := context.WithCancel(context.Background())
	defer cancel()
	if deadline, ok := ctx.Deadline(); ok {
		own, cancel = context.WithDeadline(own, deadline)
		defer cancel()
	}
	_, err := connection.Detach(ctx, func() (struct{}, error) { return struct{}{}, use(own) })
	return err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	cmd, err := d.command(m)
	if err != nil {
		return nil, err
	}
	if err := call(ctx, func(ctx context.Context) error { return d.client.Process(ctx, cmd) }); err != nil || !d.wantReply {
		return nil, classify(err)
	}
	name := "Redis-Entry-Id"
	if d.keys.Stream == "" {
		name = "Redis-Receivers"
	}
	return &driver.Reply{Header: message.Header{{Name: name, Value: fmt.Sprint(cmd.Val())}}}, nil
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	pipe, cmds := d.client.TxPipeline(), make([]*goredis.Cmd, len(msgs))
	if d.keys.Stream == "" {
		pipe = d.client.Pipeline()
	}
	for i, m := range msgs {
		if cmds[i], errs[i] = d.command(m); errs[i] == nil {
			errs[i] = pipe.Process(ctx, cmds[i])
		}
	}
	var first error
	abandoned := call(ctx, func(ctx context.Context) error {
		_, first = pipe.Exec(ctx)
		return nil
	})
	for i, cmd := range cmds {
		switch {
		case errs[i] != nil:
		case abandoned != nil:
			errs[i] = abandoned
		case cmd.Err() != nil || cmd.Val() == nil: // a failed handshake reaches no command
			errs[i] = classify(cmp.Or(cmd.Err(), first))
		}
	}
}

func classify(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return driver.Fail(driver.Timeout, err)
	}
	reply, ok := errors.AsType[goredis.Error](err)
	if !ok {
		return err
	}
	code, _, _ := strings.Cut(reply.Error(), " ")
	switch tag := "redis:" + code; {
	case strings.HasPrefix(reply.Error(), "ERR max number of clients"):
		return driver.Fail(driver.Transient, err, tag, "connect")
	case strings.HasPrefix(reply.Error(), "ERR Protocol error"): // the message is over proto-max-bulk-len
		return driver.Fail(driver.Permanent, err, tag)
	case slices.Contains([]string{"WRONGTYPE", "NOPERM", "NOAUTH", "WRONGPASS", "ERR"}, code):
		return driver.Refuse(err, tag)
	case code == "OOM":
		return &driver.Error{Class: driver.RateLimited, Tags: []string{tag, "429"}, RetryAfter: time.Second, Err: err}
	default:
		return driver.Fail(driver.Transient, err, tag)
	}
}

// KeepsOrder makes it a [driver.Merger].
func (*destination) KeepsOrder() bool { return true }
