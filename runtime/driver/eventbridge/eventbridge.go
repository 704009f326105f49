// Package eventbridge puts events on a bus of EventBridge. They are read through a queue, by package sqs.
package eventbridge

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	events "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const service amazon.Service = "eventbridge"

const maxDetailType = 128

type entry = amazon.Entry[types.PutEventsRequestEntry]

// Destination returns one that puts events on a bus.
func Destination(keys settings.EventBridgeOutput) driver.Destination {
	keys = keys.WithDefaults()
	d := &destination{keys: keys, bus: keys.EventBus}
	d.Prepare, d.Call = d.prepare, d.call
	return d
}

type destination struct {
	amazon.Sender[types.PutEventsRequestEntry]
	keys        settings.EventBridgeOutput
	bus, source string
	carrier     *mapping.Carrier
	config      *amazon.Config
	client      *events.Client
	// found says that the bus exists, or that the relay may not ask.
	found atomic.Bool
}

func (d *destination) Open(h *driver.Host) (err error) {
	if d.source = cmp.Or(d.keys.EventSource, "hikyaku."+h.RelayName); strings.HasPrefix(d.source, "aws.") {
		return errors.New(`event_source must not start with "aws."`)
	}
	d.carrier = mapping.NewCarrier(h, &settings.Payload{Body: d.keys.Body}, mapping.Protocol{Sources: []string{"eventbridge"}})
	if d.config, err = amazon.Load(h, d.keys.AWS, d.bus); err == nil {
		d.client = events.NewFromConfig(d.config.Config)
	}
	return err
}

func (d *destination) Keys() settings.Driver { return &d.keys }

func (d *destination) Check(ctx context.Context, _ string) error {
	_, err := d.client.DescribeEventBus(ctx, &events.DescribeEventBusInput{Name: &d.bus})
	return service.Error(err)
}

func (d *destination) Close() error {
	d.config.CloseIdle()
	return nil
}

func (d *destination) prepare(m *message.Message) (*entry, error) {
	body, header, err := d.carrier.Outgoing(m)
	if err != nil {
		return nil, err
	}
	d.carrier.LeaveOutAll(m, header)
	kind, err := d.keys.DetailType.Render(m)
	if err != nil {
		return nil, driver.TemplateError("detail_type", err)
	}
	kind, text := amazon.Cut(cmp.Or(kind, m.Subject, "hikyaku.message"), maxDetailType), detail(body)
	e := &entry{
		Request: types.PutEventsRequestEntry{EventBusName: &d.bus, Source: &d.source, DetailType: &kind, Detail: &text},
		Size:    len(d.source) + len(kind) + len(text),
	}
	if d.carrier.Native(m) && !m.Sent.Time.IsZero() {
		e.Request.Time = &m.Sent.Time
	}
	resources, _ := m.Attributes.Get("eventbridge.resources")
	for r := range resources.Items() {
		e.Request.Resources, e.Size = append(e.Request.Resources, r.Text()), e.Size+len(r.Text())
	}
	return e, nil
}

// detail returns body as a JSON object.
func detail(body []byte) string {
	if !utf8.Valid(body) {
		return `{"body_base64":"` + base64.StdEncoding.EncodeToString(body) + `"}`
	}
	text := value.TrimBOM(value.View(body))
	if _, isJSON := value.Parse(text); isJSON && strings.TrimSpace(text)[0] == '{' {
		return text
	}
	return string(value.AppendString([]byte(`{"body":`), value.View(body))) + "}"
}

func (d *destination) call(ctx context.Context, entries []*entry) error {
	// A bus that does not exist takes every event, and discards it.
	if !d.found.Load() {
		if err := d.Check(ctx, ""); err != nil && !strings.HasPrefix(amazon.Code(err), "AccessDenied") {
			return err
		}
		d.found.Store(true)
	}
	input := new(events.PutEventsInput)
	for _, e := range entries {
		input.Entries = append(input.Entries, e.Request)
	}
	out, err := d.client.PutEvents(ctx, input)
	if err != nil {
		return service.Error(err)
	}
	for i, r := range out.Entries {
		if aws.ToString(r.ErrorCode) != "" {
			amazon.Answer(entries, amazon.EntryID(i), nil, service.EntryError(r.ErrorCode, r.ErrorMessage, false))
		} else if r.EventId != nil {
			amazon.Answer(entries, amazon.EntryID(i), amazon.Reply("Eventbridge-Event-Id", *r.EventId), nil)
		}
	}
	return nil
}
