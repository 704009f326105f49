package jetstream

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/connection"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The errors of the API that are about the stream, and not about a message.
const (
	wrongStream  jetstream.ErrorCode = 10060
	sealedStream jetstream.ErrorCode = 10109
)

// New returns a destination that publishes to a stream.
func New(s settings.JetStreamOutput) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings  settings.JetStreamOutput
	encoder   natsconn.Encoder
	wantReply bool
	link      connection.Lazy[*link]
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) error {
	dialer, err := natsconn.NewDialer(h, &d.settings.NATS)
	d.encoder, d.wantReply = natsconn.NewEncoder(h, &d.settings.NATSOutput), h.WantReply
	d.link.Dial = func(ctx context.Context) (*link, error) { return dial(ctx, dialer, d.settings.URL) }
	d.link.Disconnect = (*link).close
	return err
}

// connect replaces a connection that has closed since the last send.
func (d *destination) connect(ctx context.Context) (*link, error) {
	l, err := d.link.Get(ctx)
	if err != nil || l.Life.Err() == nil {
		return l, err
	}
	d.link.Drop(l)
	return d.link.Get(ctx)
}

// A flight is a publish that has not been answered. It must be awaited.
type flight struct {
	link   *link
	future jetstream.PubAckFuture
	watch  *natsconn.Watch
}

func (d *destination) encode(m *message.Message) (*nats.Msg, error) {
	msg, err := d.encoder.Encode(m)
	if err != nil {
		return nil, err
	}
	if msg.Header.Get(jetstream.MsgIDHeader) == "" {
		msg.Header.Set(jetstream.MsgIDHeader, natsconn.MsgID(m))
	}
	if d.settings.Stream != "" {
		msg.Header.Set(jetstream.ExpectedStreamHeader, d.settings.Stream)
	}
	return msg, nil
}

func (l *link) launch(msg *nats.Msg) (flight, error) {
	watch := l.Watch(msg.Subject)
	future, err := l.js.PublishMsgAsync(msg)
	if err != nil {
		l.Unwatch(watch)
	}
	return flight{l, future, watch}, classify(err)
}

func (f flight) await(ctx context.Context) (*jetstream.PubAck, error) {
	defer f.link.Unwatch(f.watch)
	select {
	case ack := <-f.future.Ok():
		return ack, nil
	case err := <-f.future.Err():
		return nil, classify(err)
	case <-f.watch.Refused:
		return nil, f.watch.Err
	case <-f.link.Life.Done():
		return nil, context.Cause(f.link.Life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// store awaits f, which is the flight of m. A stream takes a message that was
// read from it for a repeat of itself, so that one goes again with an id of its own.
func (f flight) store(ctx context.Context, m *message.Message) (*jetstream.PubAck, error) {
	ack, err := f.await(ctx)
	if err != nil || !ack.Duplicate || !isOrigin(m, ack) {
		return ack, err
	}
	first := f.future.Msg()
	again := &nats.Msg{Subject: first.Subject, Data: first.Data, Header: maps.Clone(first.Header)}
	again.Header.Set(jetstream.MsgIDHeader, first.Header.Get(jetstream.MsgIDHeader)+"-"+mapping.ShortHash([]byte(first.Subject)))
	if f, err = f.link.launch(again); err != nil {
		return nil, err
	}
	return f.await(ctx)
}

// isOrigin reports whether ack names the very entry that m was read from.
func isOrigin(m *message.Message, ack *jetstream.PubAck) bool {
	stream, _ := m.Attributes.Get("jetstream.stream")
	sequence, _ := m.Attributes.Get("jetstream.sequence")
	return stream.Text() == ack.Stream && sequence.Float() == float64(ack.Sequence)
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	msg, err := d.encode(m)
	if err != nil {
		return nil, err
	}
	l, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer d.link.Report(ctx, l, time.Now())
	f, err := l.launch(msg)
	if err != nil {
		return nil, err
	}
	ack, err := f.store(ctx, m)
	if err != nil || !d.wantReply {
		return nil, err
	}
	return &driver.Reply{Status: 200, Header: message.Header{
		{Name: "Jetstream-Stream", Value: ack.Stream},
		{Name: "Jetstream-Sequence", Value: strconv.FormatUint(ack.Sequence, 10)},
		{Name: "Jetstream-Duplicate", Value: strconv.FormatBool(ack.Duplicate)},
	}}, nil
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	l, down := d.connect(ctx)
	if down == nil {
		defer d.link.Report(ctx, l, time.Now())
	}
	flights, subjects := make([]flight, len(msgs)), make([]string, len(msgs))
	for i, m := range msgs {
		msg, err := d.encode(m)
		if errs[i] = cmp.Or(err, down); errs[i] == nil {
			subjects[i] = msg.Subject
			flights[i], errs[i] = l.launch(msg)
		}
	}
	for i, f := range flights {
		if errs[i] == nil {
			_, errs[i] = f.store(ctx, msgs[i])
		}
	}
	mapping.FailOvertakers(errs, func(i int) string { return subjects[i] })
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		e := driver.StatusError(refusal.Code)
		e.Err, e.Tags = err, append(e.Tags, "jetstream:"+strconv.Itoa(int(refusal.ErrorCode)))
		e.Refusal = e.Class == driver.Permanent && (e.Refusal || refusal.Code == 404 || refusal.ErrorCode == wrongStream || refusal.ErrorCode == sealedStream)
		return e
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		// A restart and a missing stream look the same, so it is retried, and is a refusal if that does not help.
		e := driver.Fail(driver.Transient, errors.New("no stream takes the subject, or JetStream is restarting"), "jetstream:no_responders")
		e.Refusal = true
		return e
	}
	return natsconn.Classify(err)
}

func (d *destination) Check(ctx context.Context, _ string) error {
	l, err := d.connect(ctx)
	if err == nil {
		_, err = l.js.AccountInfo(ctx)
	}
	return err
}

func (d *destination) Close() error {
	d.link.Close()
	return nil
}

// KeepsOrder makes it a [driver.Merger]. The server may store a message after it has refused an earlier one.
func (*destination) KeepsOrder() bool { return false }
