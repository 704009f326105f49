package grpc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/hikyakuc/hikyakuc/internal/protoset"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The most messages of one stream that may lack their outcome.
const (
	bidiWindow   = 64
	streamWindow = 1024
)

// statuses are in the order of how bad they are.
var statuses = []string{"", "delivered", "accepted", "filtered", "unrouted", "pending", "dead_lettered"}

// A call is one that the listener is serving.
type call struct {
	*admitted
	listener *listener
	method   protoreflect.MethodDescriptor

	// What the messages that have had their outcome add up to.
	lastID, worst string
	reply         *driver.Reply
}

// A ticket is the ack of one message.
type ticket struct {
	id      string
	due     time.Time
	decided atomic.Bool // by the outcome, or by the end of the wait for it
	stored  atomic.Bool
	// promised is set before decided, if the caller is told OK without the outcome.
	promised atomic.Bool
	outcome  chan driver.Outcome
}

func (t *ticket) Settle(o driver.Outcome) bool {
	t.outcome <- o
	return !t.decided.Swap(true) || !t.promised.Load()
}

func (t *ticket) Stored() { t.stored.Store(true) }

func (c *call) serve() error {
	if c.method.IsStreamingClient() && c.method.IsStreamingServer() {
		return c.converse()
	}
	var waiting []*ticket
	for n, more := 0, true; more || len(waiting) > 0; n++ {
		if more {
			t, err := c.receive(n)
			more = err == nil && c.method.IsStreamingClient()
			if err == nil {
				waiting = append(waiting, t)
			} else if !errors.Is(err, io.EOF) {
				return err
			}
		}
		if len(waiting) == streamWindow || !more && len(waiting) > 0 {
			if err := c.await(waiting[0]); err != nil {
				return err
			}
			waiting = waiting[1:]
		}
	}
	if !c.isRelay() {
		md := c.summary()
		if c.reply != nil {
			header := c.listener.replier.Reply(c.reply.Header)
			md = metadata.Join(metadataOf(header.Without("Hikyaku-Id").Without("Hikyaku-Status")), md)
		}
		if err := c.SetHeader(md); err != nil {
			return err
		}
	}
	return c.answer()
}

// converse answers the requests of a bidirectional stream in their order.
func (c *call) converse() error {
	tickets, ended := make(chan *ticket, bidiWindow-2), make(chan error, 1)
	go func() {
		defer close(tickets)
		for n := 0; ; n++ {
			t, err := c.receive(n)
			if err != nil {
				ended <- err
				return
			}
			select {
			case tickets <- t:
			case <-c.Context().Done():
				ended <- status.FromContextError(c.Context().Err()).Err()
				return
			}
		}
	}()
	defer func() { c.SetTrailer(c.summary()) }()
	for t := range tickets {
		c.reply = nil
		if err := c.await(t); err != nil {
			return err
		}
		if err := c.answer(); err != nil {
			return err
		}
	}
	if err := <-ended; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (c *call) isRelay() bool { return c.method.Parent().FullName() == protoset.Relay }

func (c *call) summary() metadata.MD {
	return metadataOf(message.Header{{Name: "hikyaku-id", Value: c.lastID}, {Name: "hikyaku-status", Value: c.worst}})
}

// receive hands request n over to the relay.
func (c *call) receive(n int) (*ticket, error) {
	request, l := dynamicpb.NewMessage(c.method.Input()), c.listener
	if err := c.RecvMsg(request); err != nil {
		return nil, err
	}
	m, err := c.message(request, n)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if limit := l.in.MaxBodyBytes(settings.BodyLimit); len(m.Body()) > limit {
		err := fmt.Errorf("the request is larger than max_body_bytes (%d) as JSON", limit)
		l.in.Reject("too_large", false, err)
		return nil, status.Error(codes.ResourceExhausted, err.Error())
	}
	t := &ticket{id: m.ID(), due: time.Now().Add(l.patience), outcome: make(chan driver.Outcome, 1)}
	if err := driver.Offer(l.in, m, t); errors.Is(err, driver.ErrBusy) {
		c.SetTrailer(metadata.Pairs("retry-after", "1"))
		return nil, status.Error(codes.ResourceExhausted, err.Error())
	} else if err != nil {
		return nil, status.Error(codes.Unavailable, "the relay is shutting down")
	}
	t.id = m.ID() // which the source's template may have changed
	return t, nil
}

func (c *call) message(request *dynamicpb.Message, n int) (*message.Message, error) {
	var body []byte
	var id, subject, contentType string
	header := c.header
	if field := func(n protoreflect.FieldNumber) protoreflect.Value {
		return request.Get(request.Descriptor().Fields().ByNumber(n))
	}; c.isRelay() {
		id, subject, contentType, body = field(1).String(), field(2).String(), field(4).String(), field(5).Bytes()
		field(3).Map().Range(func(key protoreflect.MapKey, text protoreflect.Value) bool {
			if name := message.CanonicalName(key.String()); message.ValidName(name) {
				header = header.Without(name).Add(name, text.String())
			}
			return true
		})
		header = c.listener.credentials.Header(slices.Clone(header))
	} else {
		var err error
		if body, err = c.listener.set.JSON(request); err != nil {
			return nil, err
		}
		contentType = message.TypeJSON
	}
	m := mapping.Incoming(body, cmp.Or(subject, c.fullMethod), header, "",
		mapping.Text("grpc.method", c.fullMethod), mapping.Text("grpc.peer", c.peer), mapping.Text("remote_addr", c.peer))
	if contentType != "" {
		m.SetContentType(contentType)
	}
	auth.SetClaims(m, c.claims)
	if id = cmp.Or(id, c.header.Get("Idempotency-Key")); len(id) > 256 {
		id = ""
	}
	if c.method.IsStreamingClient() {
		m.SetAttribute("grpc.message_index", value.Int(int64(n)))
		if id != "" {
			id += "-" + strconv.Itoa(n)
		}
	}
	if id != "" {
		m.SetID(id)
		m.SetAttribute("idempotency_key", value.String(id))
	}
	return m, nil
}

// await adds the outcome of a message to the call's, or returns the error that ends the call.
func (c *call) await(t *ticket) error {
	l, gaveUp := c.listener, codes.DeadlineExceeded
	timer := time.NewTimer(time.Until(t.due))
	defer timer.Stop()
	select {
	case o := <-t.outcome:
		return c.add(t.id, o)
	case <-timer.C:
	case <-c.Context().Done():
	case <-l.late:
		gaveUp = codes.Unavailable
	}
	t.promised.Store(t.stored.Load() && l.replier == nil)
	switch {
	case t.decided.Swap(true):
		return c.add(t.id, <-t.outcome)
	case l.replier != nil:
		return status.Error(gaveUp, "there is no reply yet")
	case !t.promised.Load():
		return status.Error(codes.Unavailable, "the message is neither delivered nor on disk yet")
	}
	c.note(t.id, "pending")
	return nil
}

func (c *call) add(id string, o driver.Outcome) error {
	if o.Status == driver.Failed || o.Status == driver.DeadLettered && o.Reply == nil && c.listener.replier != nil && !c.isRelay() {
		return status.Errorf(codes.Unavailable, "%s: %v", o.Status, o.Err)
	}
	if o.Reply != nil && o.Reply.Dropped && !c.isRelay() { // an empty message would pass for the reply
		return status.Errorf(codes.Internal, "%s, but the reply could not be passed on whole", o.Status)
	}
	c.reply = cmp.Or(o.Reply, c.reply)
	if o.Accepted {
		c.note(id, "accepted")
	} else {
		c.note(id, o.Status.String())
	}
	return nil
}

func (c *call) note(id, status string) {
	c.lastID = id
	if slices.Index(statuses, status) > slices.Index(statuses, c.worst) {
		c.worst = status
	}
}

// answer sends the reply, or an empty message if there is none.
func (c *call) answer() error {
	var body []byte
	var contentType string
	if c.isRelay() {
		body = fmt.Appendf(nil, `{"id":%s,"status":%q}`, value.AppendString(nil, c.lastID), c.worst)
	} else if c.reply != nil {
		body, contentType = c.reply.Body, c.reply.Header.Get("Content-Type")
	}
	bodies := [][]byte{body}
	if c.method.IsStreamingServer() && len(body) > 0 && !protoset.IsBinary(contentType) {
		bodies = values(body)
	}
	for _, body := range bodies {
		response, err := c.listener.set.Message(c.method.Output(), body, contentType)
		if err != nil {
			return status.Errorf(codes.Internal, "the reply does not fit: %v", c.listener.host.Masker.MaskError(err))
		}
		if err := c.send(response); err != nil {
			return err
		}
	}
	return nil
}

// values returns the items of a JSON array, or the lines of NDJSON, or else body alone.
func values(body []byte) (all [][]byte) {
	switch v, ok := value.Parse(value.View(body)); {
	case !ok:
		return slices.DeleteFunc(bytes.Split(body, []byte("\n")), func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 })
	case v.Kind() == value.KindArray:
		for item := range v.Items() {
			text, _ := value.Append(nil, item) // what was JSON can be written again
			all = append(all, text)
		}
		return all
	}
	return [][]byte{body}
}
