package outbound

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The fetch is one request on the relay's own client. golang.org/x/oauth2 would add
// 170 KB to a relay, and it misreads JSON that a server labels as text/plain.

const renewEarly = 30 * time.Second

// OAuth2 adds the token to each request. After a 401 it sends once more, with a new token.
func OAuth2(s settings.OAuth2) httpclient.Option {
	return func(setup *httpclient.Setup) error {
		request, err := tokenRequest(s, setup.Secrets)
		if err != nil {
			return err
		}
		t := &tokens{request: request, work: setup.Work}
		setup.Layers = append(setup.Layers, func(next httpclient.Sender) httpclient.Sender {
			t.transport = setup.Engine(httpclient.Network{TLS: setup.TLS}) // the token URL is the spec's own, and is not guarded
			return t.authorise(next)
		})
		setup.Closers = append(setup.Closers, func() { t.transport.Close() })
		return nil
	}
}

type tokens struct {
	request   *httpclient.Request
	transport httpclient.Transport
	work      context.Context

	mu      sync.Mutex
	current *grant
}

// A grant is one fetch of a token. Its other fields are set before done is closed.
type grant struct {
	done    chan struct{}
	header  string
	renewAt time.Time // zero if the token does not expire
	err     error
}

func (g *grant) spent() bool {
	select {
	case <-g.done:
		return g.err != nil || !g.renewAt.IsZero() && !time.Now().Before(g.renewAt)
	default:
		return false
	}
}

func (t *tokens) authorise(next httpclient.Sender) httpclient.Sender {
	return func(ctx context.Context, r *httpclient.Request) (*driver.Reply, error) {
		for refused := (*grant)(nil); ; {
			g := t.get(refused)
			select {
			case <-g.done:
			case <-ctx.Done():
				return nil, driver.Fail(driver.Timeout, fmt.Errorf("oauth2: waiting for a token: %w", ctx.Err()), "oauth2")
			}
			if g.err != nil {
				return nil, g.err
			}
			r.Set("Authorization", g.header)
			reply, err := next(ctx, r)
			if err != nil || reply.Status != 401 || refused != nil {
				return reply, err
			}
			refused = g
		}
	}
}

// get returns a grant other than refused. A fetch outlives the attempt that began it, for the next to use.
func (t *tokens) get(refused *grant) *grant {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil || t.current == refused || t.current.spent() {
		g := &grant{done: make(chan struct{})}
		t.current = g
		go func() {
			defer close(g.done)
			asked := time.Now()
			token, life, err := t.fetch()
			g.header, g.err = "Bearer "+token, err
			if life > 0 {
				g.renewAt = asked.Add(max(life-renewEarly, life/2))
			}
		}()
	}
	return t.current
}
