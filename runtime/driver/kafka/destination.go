package kafka

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// batchBytes is the largest batch of the shared client, and is what a topic takes by default.
	batchBytes = 1_000_012
	// maxMessageBytes is what fits in a broker's request.
	maxMessageBytes = 99 << 20
	// batchOverhead is at least what a batch adds to a record.
	batchOverhead = 128
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// New returns a destination that produces a record for each message.
func New(s settings.KafkaOutput) driver.Destination {
	s = s.WithDefaults()
	s.MaxMessageBytes = min(s.MaxMessageBytes, maxMessageBytes)
	return &destination{settings: s, turn: make(chan struct{}, 1), parking: newParking()}
}

type destination struct {
	settings  settings.KafkaOutput
	carrier   *mapping.Carrier
	wantReply bool
	parking   *parking

	// shared batches the records of all attempts. private serves one attempt at
	// a time, the one that has the turn, so a refusal there is about that attempt's records.
	shared, private *line
	turn            chan struct{}
}

// A shipment is the record of one message, within one attempt.
type shipment struct {
	record   kgo.Record
	identity string
	size     int
	flight   *flight
	resumed  bool // its flight is that of an earlier attempt
	err      error
}

// unit names what the record must keep its order within, or is empty.
func (s *shipment) unit() string {
	if s.record.Key == nil {
		return ""
	}
	return s.record.Topic + "/" + string(s.record.Key)
}

func (d *destination) Keys() settings.Driver { return &d.settings }

func (d *destination) Open(h *driver.Host) error {
	d.wantReply = h.WantReply
	d.carrier = mapping.NewCarrier(h, &d.settings.Payload, mapping.Protocol{
		Sources: []string{"kafka"}, Spellings: []string{"content-type", "traceparent", "tracestate"},
	})
	opts, err := options(h, &d.settings.Kafka)
	opts = append(opts,
		kgo.ProducerBatchCompression(codecs[d.settings.Compression]),
		kgo.ProducerLinger(0),               // what arrives during one request shares the next
		kgo.MaxBufferedRecords(math.MaxInt), // the relay's buffer is the limit
	)
	switch d.settings.Acks {
	case "leader":
		opts = append(opts, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	case "none":
		opts = append(opts, kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite())
	default:
		opts = append(opts, kgo.AllowIdempotentProduceCancellation())
	}
	d.shared = newLine(append(slices.Clip(opts), kgo.ProducerBatchMaxBytes(batchBytes)))
	d.private = newLine(append(slices.Clip(opts), kgo.ProducerBatchMaxBytes(maxMessageBytes+batchOverhead)))
	return err
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	s := new(shipment)
	if err := d.prepare(s, m); err != nil {
		return nil, err
	}
	d.ship(ctx, []*shipment{s})
	if s.err != nil || !d.wantReply {
		return nil, d.classify(s.err)
	}
	return &driver.Reply{Status: 200, Header: message.Header{
		{Name: "Kafka-Partition", Value: strconv.Itoa(int(s.flight.record.Partition))},
		{Name: "Kafka-Offset", Value: strconv.FormatInt(s.flight.record.Offset, 10)},
	}}, nil
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	all, ready := make([]shipment, len(msgs)), make([]*shipment, 0, len(msgs))
	for i, m := range msgs {
		if errs[i] = d.prepare(&all[i], m); errs[i] == nil {
			ready = append(ready, &all[i])
		} else {
			all[i] = shipment{} // which has no order to keep
		}
	}
	d.ship(ctx, ready)
	for i := range all {
		if errs[i] == nil {
			errs[i] = d.classify(all[i].err)
		}
	}
	mapping.FailOvertakers(errs, func(i int) string { return all[i].unit() })
}

// ship sets the result of each shipment.
func (d *destination) ship(ctx context.Context, all []*shipment) {
	defer d.parkIfLate(ctx, all)
	if slices.ContainsFunc(all, func(s *shipment) bool { return s.size > batchBytes-batchOverhead }) {
		d.shipPrivately(ctx, all)
		return
	}
	d.produce(ctx, d.shared, all)
	if again := refusedTogether(all); again != nil {
		d.shipPrivately(ctx, again)
	}
}

// parkIfLate keeps the flights of an attempt that has timed out. The relay retries all of those, even one that has just landed.
func (d *destination) parkIfLate(ctx context.Context, all []*shipment) {
	if ctx.Err() == nil {
		return
	}
	for _, s := range all {
		if s.flight != nil {
			d.parking.park(s)
		}
	}
}

// refusedTogether returns the shipments that may have failed for another's
// fault, and those of the same key that got ahead of them.
func refusedTogether(all []*shipment) (again []*shipment) {
	var behind map[string]bool
	for _, s := range all {
		switch {
		case blamesBatch(s.err):
			if behind == nil {
				behind = map[string]bool{}
			}
			behind[s.unit()] = s.record.Key != nil
			again = append(again, s)
		case s.err == nil && behind != nil && behind[s.unit()]:
			again = append(again, s)
		}
	}
	return again
}

func (d *destination) shipPrivately(ctx context.Context, all []*shipment) {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		fail(all, ctx.Err())
		return
	}
	if p, ok := d.private.Peek(); ok { // it may still have the records of an attempt that timed out
		if err := p.Flush(ctx); err != nil {
			fail(all, err)
			return
		}
	}
	d.split(ctx, all)
}

// split halves what is refused until each record at fault is alone.
func (d *destination) split(ctx context.Context, all []*shipment) {
	d.produce(ctx, d.private, all)
	again := refusedTogether(all)
	if again == nil || len(all) == 1 && !all[0].resumed {
		return
	}
	for half := range slices.Chunk(again, (len(again)+1)/2) {
		d.split(ctx, half)
	}
}

// produce hands the shipments to a client, or resumes their earlier flights, and waits for them.
func (d *destination) produce(ctx context.Context, l *line, all []*shipment) {
	p, err := l.ready(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		fail(all, err)
		return
	}
	for _, s := range all {
		s.flight = d.parking.resume(s)
		s.resumed = s.flight != nil
	}
	p.launch(all)
	for _, s := range all {
		s.err = s.flight.await(ctx)
	}
}

func fail(all []*shipment, err error) {
	for _, s := range all {
		s.err = err
	}
}

func (d *destination) Check(ctx context.Context, _ string) error {
	p, err := d.shared.Get(ctx)
	if err == nil {
		err = p.Ping(ctx)
	}
	return d.classify(err)
}

func (d *destination) Close() error {
	d.shared.Close()
	d.private.Close()
	return nil
}

// KeepsOrder makes it a [driver.Merger].
func (*destination) KeepsOrder() bool { return true }
