// Package pluginpb is the protocol of plugins that run as programs, for both its ends.
package pluginpb

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

//go:generate protoc --go_out=. --go_opt=paths=source_relative plugin.proto

import (
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	// Service is the name of the service.
	Service = "hikyaku.plugin.v1.Plugin"
	// MaxBytes bounds a request or a response.
	MaxBytes = 64 << 20
)

// Handshake is what both ends must agree on.
var Handshake = goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "HIKYAKU_PLUGIN", MagicCookieValue: "hikyaku.plugin.v1.9f4c2b7e"}

// Plugins returns the one plugin of a program. A client needs no register, and is dispensed its connection.
func Plugins(register func(*grpc.Server)) goplugin.PluginSet {
	return goplugin.PluginSet{"plugin": &end{register: register}}
}

type end struct {
	goplugin.NetRPCUnsupportedPlugin
	register func(*grpc.Server)
}

func (e *end) GRPCServer(_ *goplugin.GRPCBroker, s *grpc.Server) error {
	e.register(s)
	return nil
}

func (*end) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// text returns s as protobuf allows a string to be.
func text(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// headerText returns a value that is not UTF-8 in base64, so that it loses no byte.
func headerText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return base64.StdEncoding.EncodeToString([]byte(s))
}

func fromHeader(h message.Header) map[string]*HeaderValues {
	all := map[string]*HeaderValues{}
	for _, f := range h {
		all[text(f.Name)] = &HeaderValues{Values: append(all[text(f.Name)].GetValues(), headerText(f.Value))}
	}
	return all
}

func toHeader(all map[string]*HeaderValues) (h message.Header) {
	for name, values := range all {
		for _, v := range values.GetValues() {
			h = append(h, message.Field{Name: message.CanonicalName(name), Value: v})
		}
	}
	return h
}

// FromMessage returns the envelope of m.
func FromMessage(m *message.Message) (*Envelope, error) {
	if m.KeySuffix != "" { // the envelope has no field for that
		m = m.Copy()
		m.SetAttribute("idempotency_key", value.String(m.IdempotencyKey()))
	}
	attributes, err := value.Append(nil, m.Attributes.Value())
	e := &Envelope{
		Id: text(m.ID()), Source: m.Source, Protocol: m.Protocol, Subject: text(m.Subject), Headers: fromHeader(m.Header),
		ContentType: text(m.ContentType()), Body: m.Body(), AttributesJson: string(attributes), ReceivedAt: timestamppb.New(m.ReceivedAt),
	}
	if parent := m.Header.Get("Traceparent"); parent != "" {
		e.Trace = &Trace{Traceparent: text(parent), Tracestate: text(m.Header.Get("Tracestate"))}
	}
	return e, err
}

// Message returns the message in e, with a new id and the present time if e has none.
func (e *Envelope) Message() *message.Message {
	m := message.New(e.GetBody())
	m.Source, m.Protocol, m.Subject, m.Header = e.GetSource(), e.GetProtocol(), e.GetSubject(), toHeader(e.GetHeaders())
	m.SetID(e.GetId())
	if e.GetContentType() != "" {
		m.SetContentType(e.GetContentType())
	} else {
		m.Sniff(message.SniffAny)
	}
	if attributes, _ := value.Parse(e.GetAttributesJson()); attributes.Kind() == value.KindObject {
		m.Attributes = attributes.Members()
	}
	if e.GetReceivedAt().IsValid() {
		m.ReceivedAt = e.GetReceivedAt().AsTime()
	}
	for name, v := range map[string]string{"Traceparent": e.GetTrace().GetTraceparent(), "Tracestate": e.GetTrace().GetTracestate()} {
		if v != "" {
			m.SetHeader(name, v)
		}
	}
	return m
}

// classes are in the order of [ErrorClass].
var classes = []driver.Class{driver.Transient, driver.RateLimited, driver.Permanent, driver.Timeout}

// refusalTag stands for [driver.Error.Refusal].
const refusalTag = "refusal"

// FromError returns nil for nil.
func FromError(err error) *Error {
	if err == nil {
		return nil
	}
	e := driver.Classify(err)
	tags := e.Tags
	if e.Refusal {
		tags = append(slices.Clip(tags), refusalTag)
	}
	return &Error{Class: ErrorClass(slices.Index(classes, e.Class)), RetryAfterMs: e.RetryAfter.Milliseconds(), Tags: tags, Message: text(err.Error())}
}

// Err returns nil for nil.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	err := driver.Fail(driver.Transient, errors.New(e.GetMessage()), e.GetTags()...)
	err.Refusal = slices.Contains(err.Tags, refusalTag)
	err.RetryAfter = time.Duration(e.GetRetryAfterMs()) * time.Millisecond
	if uint(e.GetClass()) < uint(len(classes)) {
		err.Class = classes[e.GetClass()]
	}
	return err
}

// FromOutcome returns the response to a delivery.
func FromOutcome(r *driver.Reply, err error) *DeliverResponse {
	switch {
	case err != nil:
		return &DeliverResponse{Outcome: &DeliverResponse_Error{FromError(err)}}
	case r == nil:
		return new(DeliverResponse)
	}
	result := &Result{Status: int32(r.Status), Headers: fromHeader(r.Header), Body: r.Body, ContentType: text(r.Header.Get("Content-Type"))}
	return &DeliverResponse{Outcome: &DeliverResponse_Result{result}}
}

// Reply returns nil for nil.
func (r *Result) Reply() *driver.Reply {
	if r == nil {
		return nil
	}
	h := toHeader(r.GetHeaders())
	for name, v := range map[string]string{"Content-Type": r.GetContentType(), "X-Hikyaku-Reroute": strings.Join(r.GetReroute(), ",")} {
		if v != "" {
			h = h.Without(name).Add(name, v)
		}
	}
	return &driver.Reply{Status: int(r.GetStatus()), Header: h, Body: r.GetBody()}
}
