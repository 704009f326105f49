package gcptest

import (
	"net"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Every [PubSub] starts with a topic "events" in the project "shop", and its subscription "relay".
const (
	Project      = "shop"
	Topic        = "projects/shop/topics/events"
	Subscription = "projects/shop/subscriptions/relay"
)

// A PubSub is pstest behind a listener that a test may stop.
type PubSub struct {
	*pstest.Server
	// Endpoint is the address for drivers. Env is that of [Env].
	Endpoint string
	Env      map[string]string

	t       testing.TB
	options []grpc.ServerOption
	server  *grpc.Server
}

// NewPubSub starts one.
func NewPubSub(t testing.TB, options ...grpc.ServerOption) *PubSub {
	p := &PubSub{
		Server: pstest.NewServerWithAddress("127.0.0.1:0"), Endpoint: "127.0.0.1:0", Env: Env(t),
		t: t, options: append(options, grpc.MaxRecvMsgSize(10_000_000)),
	}
	p.Resume()
	t.Cleanup(func() {
		p.Stop()
		p.Close()
	})
	p.Create(&pubsubpb.Subscription{Name: Subscription, Topic: Topic})
	return p
}

// Create makes a subscription and its topic.
func (p *PubSub) Create(s *pubsubpb.Subscription) {
	_, err := p.GServer.CreateTopic(p.t.Context(), &pubsubpb.Topic{Name: s.Topic})
	testkit.Must(p.t, err)
	_, err = p.GServer.CreateSubscription(p.t.Context(), s)
	testkit.Must(p.t, err)
}

// Stop closes the listener and its connections. The messages stay.
func (p *PubSub) Stop() { p.server.Stop() }

// Resume listens again, at the same address.
func (p *PubSub) Resume() {
	listener, err := net.Listen("tcp", p.Endpoint)
	testkit.Must(p.t, err)
	server := grpc.NewServer(p.options...)
	pubsubpb.RegisterPublisherServer(server, &p.GServer)
	pubsubpb.RegisterSubscriberServer(server, &p.GServer)
	p.server, p.Endpoint = server, listener.Addr().String()
	go func() { _ = server.Serve(listener) }() // until Stop
}
