package google

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc"

	"github.com/hikyakuc/hikyakuc/internal/testkit/gcptest"
)

// streams replaces those of pstest, which send a hundred messages a second and
// mind no limit, with ones that are fed by its unary pull.
type streams struct {
	server *gcptest.PubSub
	// holders maps an ack id to the count of unsettled messages of the stream that has it.
	holders sync.Map
}

func newPubSub(t *testing.T) *gcptest.PubSub {
	s := new(streams)
	s.server = gcptest.NewPubSub(t, grpc.StreamInterceptor(s.serve), grpc.UnaryInterceptor(s.settle))
	return s.server
}

func (s *streams) serve(_ any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, _ grpc.StreamHandler) error {
	var first pubsubpb.StreamingPullRequest
	if err := stream.RecvMsg(&first); err != nil {
		return err
	}
	for held := new(atomic.Int64); stream.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		room := first.MaxOutstandingMessages - held.Load()
		if room <= 0 {
			continue
		}
		pulled, err := s.server.GServer.Pull(stream.Context(), &pubsubpb.PullRequest{Subscription: first.Subscription, MaxMessages: int32(room)})
		if err != nil {
			return err
		}
		for _, m := range pulled.ReceivedMessages {
			held.Add(1)
			s.holders.Store(m.AckId, held)
		}
		if err := stream.SendMsg(&pubsubpb.StreamingPullResponse{ReceivedMessages: pulled.ReceivedMessages}); err != nil {
			return err
		}
	}
	return nil
}

func (s *streams) settle(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	var ids []string
	switch r := request.(type) {
	case *pubsubpb.AcknowledgeRequest:
		ids = r.AckIds
	case *pubsubpb.ModifyAckDeadlineRequest:
		if r.AckDeadlineSeconds == 0 {
			ids = r.AckIds
		}
	}
	for _, id := range ids {
		if held, ok := s.holders.LoadAndDelete(id); ok {
			held.(*atomic.Int64).Add(-1)
		}
	}
	return handle(ctx, request)
}
