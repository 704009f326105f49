package jetstream

import (
	"context"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/natsconn"
)

// abandonAfter is when the client forgets a publish that was never answered.
const abandonAfter = 5 * time.Minute

// A link is a connection with its JetStream client.
type link struct {
	*natsconn.Conn
	js jetstream.JetStream
}

func dial(ctx context.Context, dialer natsconn.Dialer, url string) (*link, error) {
	conn, err := dialer.Dial(ctx, url)
	if err != nil {
		return nil, err
	}
	// The relay's buffer is the limit on publishes in flight.
	js, err := jetstream.New(conn.Conn, jetstream.WithPublishAsyncMaxPending(math.MaxInt32), jetstream.WithPublishAsyncTimeout(abandonAfter))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &link{conn, js}, nil
}

func (l *link) close() {
	l.Close()
	l.js.CleanupPublisher()
}
