package eventhubs

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azeventhubs/v2"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/azure"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/subscribe"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// maxAhead is how many events are read beyond one that is not final.
const maxAhead = 1 << 17

// A reader feeds the events of one partition, and keeps its checkpoint.
type reader struct {
	*member
	partition  string
	link       *azeventhubs.PartitionClient
	checkpoint checkpoint

	order    subscribe.Order[int64]
	final    atomic.Int64 // the sequence number up to which all are final
	inFlight sync.WaitGroup
	lease    *subscribe.Lease
	stop     context.CancelFunc
	ended    chan struct{}
}

func (r *reader) start(ctx context.Context) {
	ctx, r.stop = context.WithCancel(ctx)
	r.lease = r.session.NewLease(ctx)
	r.ended = make(chan struct{})
	after, drained := r.checkpoint.Sequence, make(chan struct{})
	r.final.Store(after)
	go func() {
		err := r.read(ctx, after)
		if azure.Is(err, "stolen", "ownershiplost") {
			r.host.Log.Warn("another reader has taken the partition", "partition", r.partition,
				"help", "unless a replica has just started, give the relay a consumer group of its own")
		} else if ctx.Err() == nil {
			r.fail(err)
		}
		r.stop()
		azure.Disconnect(r.link)
		// At a stop all are finished. Otherwise the next owner begins within a round.
		if r.stopping.Err() == nil {
			r.lease.Yield(r.term / 10)
		}
		r.inFlight.Wait()
		r.lease.Yield(0)
		close(drained)
	}()
	go func() {
		defer close(r.ended)
		r.keep(ctx, drained)
		r.save()
	}()
}

func (r *reader) read(ctx context.Context, after int64) error {
	for {
		for r.order.Len() >= maxAhead {
			if err := backoff.Sleep(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		}
		events, err := r.link.ReceiveEvents(ctx, 1, nil) // asked for more, it would wait for all of them
		if err != nil {
			return service.Error(err)
		}
		event := events[0]
		if event.SequenceNumber <= after {
			continue
		}
		after = event.SequenceNumber
		if !r.lease.Enter() {
			return context.Canceled
		}
		r.inFlight.Add(1)
		p := &pending{r, r.order.Add(after)}
		if err := r.session.SubmitWithRetry(r.lease.Reading, r.incoming(event), p); err != nil {
			p.Settle(false)
			return err
		}
	}
}

// pending is an event that the relay has.
type pending struct {
	reader *reader
	place  *subscribe.Place[int64]
}

func (p *pending) Settle(final bool) {
	if final {
		p.reader.order.Finish(p.place, p.reader.final.Store)
	}
	p.reader.lease.Leave()
	p.reader.inFlight.Done()
}

// keep stores the checkpoint until every event has its outcome. If reading has
// ended for another reason than a stop, it waits for that for one tick only.
func (r *reader) keep(ctx context.Context, drained <-chan struct{}) {
	ticker := time.NewTicker(r.term / 10)
	defer ticker.Stop()
	for late := false; ; late = ctx.Err() != nil && r.stopping.Err() == nil {
		select {
		case <-drained:
			return
		case <-ticker.C:
			if late {
				return
			}
			r.save()
		}
	}
}

func (r *reader) save() {
	ctx, cancel := context.WithTimeout(context.Background(), storeLimit)
	defer cancel()
	if err := r.checkpoint.save(ctx, r.final.Load()); errors.Is(err, errTakenOver) {
		r.stop()
	} else if err != nil {
		r.failures.Log("partition", r.partition, "error", err.Error())
	}
}

func (r *reader) incoming(e *azeventhubs.ReceivedEventData) *message.Message {
	attributes := []value.Member{
		mapping.Text("eventhubs.partition", r.partition), mapping.Int("eventhubs.sequence_number", e.SequenceNumber),
		mapping.Text("eventhubs.offset", e.Offset),
	}
	if e.EnqueuedTime != nil {
		attributes = append(attributes, mapping.Time("eventhubs.enqueued_time", *e.EnqueuedTime))
	}
	if e.PartitionKey != nil {
		attributes = append(attributes, mapping.Text("eventhubs.partition_key", *e.PartitionKey))
	}
	if e.CorrelationID != nil {
		attributes = append(attributes, mapping.Text("eventhubs.correlation_id", azure.Text(e.CorrelationID)))
	}
	raw := e.RawAMQPMessage
	m := mapping.Incoming(azure.Body(raw.Body.Data, raw.Body.Sequence, raw.Body.Value), r.hub.name, azure.Header(e.Properties, e.ContentType), r.partition, attributes...)
	m.Sent = &message.Sent{Key: mapping.KeyBytes(azure.Text(e.PartitionKey))}
	if e.EnqueuedTime != nil {
		m.Sent.Time = *e.EnqueuedTime
	}
	if raw.Properties != nil && raw.Properties.MessageID != nil {
		id := azure.Text(raw.Properties.MessageID)
		m.Sent.Properties = mapping.Properties("message_id", id)
		m.SetAttribute("eventhubs.message_id", value.String(id))
	}
	if e.CorrelationID != nil {
		m.Sent.Properties = append(m.Sent.Properties, azure.Field("correlation_id", e.CorrelationID))
	}
	if !mapping.AdoptKey(m) { // senders do not keep MessageId unique
		m.SetID(r.hub.name + "-" + r.partition + "-" + strconv.FormatInt(e.SequenceNumber, 10))
	}
	return m
}
