// Package azuretest is a stand-in for Service Bus and Event Hubs on loopback, for tests.
//
// It speaks enough AMQP 1.0 for Microsoft's clients, and has locks, sessions,
// partitions and owner levels as Azure documents them. It shows that the drivers
// use the clients rightly, not that Azure behaves as it does.
package azuretest

import (
	"cmp"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

// MaxMessageBytes is the limit of a message or a batch.
const MaxMessageBytes = 256 << 10

// A Server is a namespace. Once a client may be connected, use its fields and its entities' only within Do.
type Server struct {
	Addr string
	// Refuse, if set, may return the condition with which a batch is rejected whole.
	Refuse func(batch []*amqp.Message) string
	// Batches has the size of each that was offered.
	Batches []int

	t        testing.TB
	mu       sync.Mutex
	listener net.Listener
	conns    []net.Conn
	running  sync.WaitGroup
	links    []*link
	queues   map[string]*Queue
	hubs     map[string]*Hub
}

// Start returns a server that runs until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{Addr: "127.0.0.1:0", t: t, queues: map[string]*Queue{}, hubs: map[string]*Hub{}}
	s.Resume()
	t.Cleanup(s.Stop)
	go func() { // locks expire
		for t.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
			s.Do(func() {})
		}
	}()
	return s
}

// ConnectionString has the only name of a key that the server takes.
func (s *Server) ConnectionString() string {
	return "Endpoint=sb://" + s.Addr + ";SharedAccessKeyName=relay;SharedAccessKey=private;UseDevelopmentEmulator=true"
}

// Resume listens again, at the same address.
func (s *Server) Resume() {
	listener, err := net.Listen("tcp", s.Addr)
	if err != nil {
		s.t.Fatal(err)
	}
	s.Do(func() { s.listener, s.Addr = listener, listener.Addr().String() })
	s.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.Do(func() {
				s.conns = append(s.conns, conn)
				if s.listener == nil {
					conn.Close()
				}
			})
			s.running.Go(func() { s.serve(conn) })
		}
	})
}

// Stop breaks every connection, and keeps the messages.
func (s *Server) Stop() {
	s.Do(func() {
		if s.listener != nil {
			s.listener.Close()
		}
		for _, conn := range s.conns {
			conn.Close()
		}
		s.listener, s.conns = nil, nil
	})
	s.running.Wait()
}

// Restart is Stop and Resume.
func (s *Server) Restart() {
	s.Stop()
	s.Resume()
}

// Do calls f while the server is still, and then delivers what it can.
func (s *Server) Do(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	for _, l := range slices.Clone(s.links) {
		if l.queue != nil {
			l.queue.feed(l)
		} else if l.partition != nil {
			l.partition.feed(l)
		}
	}
}

// Read returns what f does within [Server.Do].
func Read[T any](s *Server, f func() T) (v T) {
	s.Do(func() { v = f() })
	return v
}

func isNode(address string) bool {
	return address == "$cbs" || strings.HasSuffix(address, "$management")
}

func (s *Server) attach(l *link) {
	name, _, _ := strings.Cut(l.address, "/")
	switch {
	case isNode(l.address), !l.sends && (s.queueFor(l.address) != nil || s.hubs[l.address] != nil):
		l.accept()
	case l.sends && s.queues[l.address] != nil:
		s.queues[l.address].attach(s, l)
	case l.sends && s.hubs[name] != nil:
		s.hubs[name].attach(s, l)
	default:
		s.refuse(l, "amqp:not-found", "no entity "+l.address)
	}
}

// queueFor returns the queue with a name, or the one subscription of the topic with it.
func (s *Server) queueFor(name string) *Queue {
	for address, q := range s.queues {
		if address == name || strings.HasPrefix(address, name+"/Subscriptions/") {
			return q
		}
	}
	return nil
}

// take returns the outcome of a transfer.
func (s *Server) take(l *link, batch []*amqp.Message) raw {
	if isNode(l.address) {
		status, body := s.respond(l, batch[0])
		s.find(func(other *link) bool { return other.session == l.session && other.sends }).deliver(&amqp.Message{
			Properties:            &amqp.MessageProperties{CorrelationID: batch[0].Properties.MessageID},
			ApplicationProperties: map[string]any{"status-code": status}, Value: cmp.Or[any](body, ""),
		}, []byte{0}, true)
		return described(codeAccepted)
	}
	s.Batches = append(s.Batches, len(batch))
	if s.Refuse != nil {
		if condition := s.Refuse(batch); condition != "" {
			return described(codeRejected, fault(condition, "refused by the test"))
		}
	}
	if hub := s.hubs[l.address]; hub != nil {
		hub.Add(batch...)
	} else {
		s.queueFor(l.address).Add(batch...)
	}
	return described(codeAccepted)
}

func (s *Server) respond(l *link, request *amqp.Message) (status int32, body any) {
	entity := strings.TrimSuffix(l.address, "/$management")
	if l.address == "$management" {
		entity = request.ApplicationProperties["name"].(string)
	}
	switch {
	case l.address == "$cbs" && strings.Contains(request.Value.(string), "skn=relay"):
		return 202, nil
	case l.address == "$cbs":
		return 401, nil
	case s.queues[entity] != nil:
		return s.queues[entity].respond(request)
	case s.hubs[entity] != nil:
		return s.hubs[entity].respond(request)
	}
	return 404, nil
}
