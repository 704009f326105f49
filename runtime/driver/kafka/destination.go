package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lazy"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// deliveryLimit is how long the client keeps trying a record, even one whose attempt has timed out.
	deliveryLimit = 30 * time.Second
	// shortThrottle is the longest pause for a quota that is waited out within an attempt.
	shortThrottle = 5 * time.Second
)

var codecs = map[string]kgo.CompressionCodec{
	"": kgo.NoCompression(), "none": kgo.NoCompression(), "gzip": kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// New returns a destination that produces a record for each message.
func New(s settings.KafkaOutput) driver.Destination { return &destination{settings: s} }

type destination struct {
	settings  settings.KafkaOutput
	options   []kgo.Opt
	spellings mapping.Spellings
	wantReply bool
	producer  lazy.Conn[*producer]
}

// A producer is a client that has reached the cluster. It is dropped once no
// broker answers, so that sends fail with the reason instead of timing out.
type producer struct {
	*kgo.Client
	life      context.Context
	end       context.CancelCauseFunc
	throttled atomic.Pointer[time.Time] // until when
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) (err error) {
	d.wantReply, d.spellings = h.WantReply, mapping.Spell(&d.settings.Payload, "content-type", "traceparent", "tracestate")
	d.producer.Dial, d.producer.Hang = d.dial, (*producer).hang
	if d.options, err = options(h, &d.settings.Kafka); err != nil {
		return err
	}
	d.options = append(d.options,
		kgo.ProducerBatchCompression(codecs[d.settings.Compression]),
		kgo.ProducerLinger(0),               // what arrives during one request shares the next
		kgo.MaxBufferedRecords(math.MaxInt), // the relay's buffer is the limit
		kgo.RecordDeliveryTimeout(deliveryLimit))
	switch d.settings.Acks {
	case "leader":
		d.options = append(d.options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	case "none":
		d.options = append(d.options, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	default:
		d.options = append(d.options, kgo.AllowIdempotentProduceCancellation())
	}
	return nil
}

func (d *destination) dial(ctx context.Context) (_ *producer, err error) {
	p, doubted := new(producer), make(doubt, 1)
	if p.Client, err = kgo.NewClient(append(slices.Clip(d.options), kgo.WithHooks(doubted, p))...); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	if err := ping(ctx, p.Client); err != nil {
		p.hang()
		return nil, err
	}
	go func() {
		for {
			select {
			case <-p.life.Done():
				return
			case <-doubted:
				if err := ping(p.life, p.Client); err != nil {
					p.end(err)
					d.producer.Drop(p)
				}
			}
		}
	}()
	return p, nil
}

func (p *producer) hang() {
	p.end(kgo.ErrClientClosed)
	p.Close()
}

// OnBrokerThrottle implements [kgo.HookBrokerThrottle].
func (p *producer) OnBrokerThrottle(_ kgo.BrokerMetadata, pause time.Duration, afterResponse bool) {
	if afterResponse && pause > shortThrottle {
		p.throttled.Store(new(time.Now().Add(pause)))
	}
}

// ready returns a producer that can send now.
func (d *destination) ready(ctx context.Context) (*producer, error) {
	p, err := d.producer.Get(ctx)
	if err != nil {
		return nil, classify(err)
	}
	if p.life.Err() != nil {
		d.producer.Drop(p)
		return nil, classify(context.Cause(p.life))
	}
	if until := p.throttled.Load(); until != nil && time.Until(*until) > shortThrottle {
		e := driver.Fail(driver.RateLimited, errors.New("a broker has paused this client for exceeding its quota"), "429", "kafka:THROTTLED")
		e.RetryAfter = time.Until(*until)
		return nil, e
	}
	return p, nil
}

// A flight is a record on its way. It belongs to the client until done has its result.
type flight struct {
	kgo.Record
	done chan error
}

// launch does not lend the client the attempt's context, whose end would fail other messages of the partition.
func (p *producer) launch(f *flight) {
	f.done = make(chan error, 1)
	p.Produce(context.Background(), &f.Record, func(_ *kgo.Record, err error) { f.done <- err })
}

func (p *producer) await(ctx context.Context, f *flight) error {
	select {
	case err := <-f.done:
		if errors.Is(err, kgo.ErrClientClosed) {
			err = context.Cause(p.life)
		}
		return classify(err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	f := new(flight)
	if err := d.outgoing(&f.Record, m); err != nil {
		return nil, err
	}
	p, err := d.ready(ctx)
	if err != nil {
		return nil, err
	}
	p.launch(f)
	if err := p.await(ctx, f); err != nil || !d.wantReply {
		return nil, err
	}
	return &driver.Reply{Status: 200, Header: message.Header{
		{Name: "Kafka-Partition", Value: strconv.Itoa(int(f.Partition))},
		{Name: "Kafka-Offset", Value: strconv.FormatInt(f.Offset, 10)},
	}}, nil
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	p, down := d.ready(ctx)
	flights, units := make([]flight, len(msgs)), make([]string, len(msgs))
	for i, m := range msgs {
		if errs[i] = cmp.Or(d.outgoing(&flights[i].Record, m), down); flights[i].Key != nil {
			units[i] = flights[i].Topic + "/" + string(flights[i].Key)
		}
	}
	for i := range flights {
		if errs[i] == nil {
			p.launch(&flights[i])
		}
	}
	for i := range flights {
		if errs[i] == nil {
			errs[i] = p.await(ctx, &flights[i])
		}
	}
	mapping.FailOvertakers(errs, func(i int) string { return units[i] })
}

func (d *destination) Check(ctx context.Context, _ string) error {
	p, err := d.producer.Get(ctx)
	if err == nil {
		err = p.Ping(ctx)
	}
	return classify(err)
}

func (d *destination) Close() error {
	d.producer.Close()
	return nil
}
