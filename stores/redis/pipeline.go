package redis

import (
	"context"
	"errors"
	"runtime"
	"sync"

	goredis "github.com/redis/go-redis/v9"
)

// maxPipeline bounds the work that has to fit in one timeout.
const maxPipeline = 16

// A pipeline is commands that were ready at the same moment, and share a round trip.
type pipeline struct {
	commands []*goredis.Cmd
	done     chan struct{}
	answered bool // every command has its reply, which may be an error
}

// A gatherer collects the commands of the next pipeline.
type gatherer struct {
	mu   sync.Mutex
	open *pipeline
}

// join adds cmd to the open pipeline, and reports whether it is the first there.
func (g *gatherer) join(cmd *goredis.Cmd) (p *pipeline, first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if first = g.open == nil || len(g.open.commands) == maxPipeline; first {
		g.open = &pipeline{done: make(chan struct{})}
	}
	g.open.commands = append(g.open.commands, cmd)
	return g.open, first
}

// seal lets nothing more join p.
func (g *gatherer) seal(p *pipeline) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == p {
		g.open = nil
	}
}

// pipelined sends a repeatable command together with those of other goroutines that
// are ready to run, which saves most of the system calls of a busy relay. It waits for
// no timer and no earlier request. Unless it reports success, the caller must send the
// command by itself, so retries and errors are always those of a lone request.
func (c *client) pipelined(ctx context.Context, args []any) (reply any, ok bool) {
	if c.clustered || ctx.Err() != nil {
		return nil, false
	}
	cmd := goredis.NewCmd(ctx, args...)
	p, first := c.gatherer.join(cmd)
	if first {
		runtime.Gosched()
		c.gatherer.seal(p)
		if len(p.commands) == 1 {
			return nil, false
		}
		go c.flush(p) // which must outlast a caller that gives up
	}
	select {
	case <-p.done:
		return cmd.Val(), p.answered && (cmd.Err() == nil || errors.Is(cmd.Err(), goredis.Nil))
	case <-ctx.Done():
		return nil, false
	}
}

// flush makes one try at p.
func (c *client) flush(p *pipeline) {
	defer close(p.done)
	conn := c.acquire()
	defer conn.release()
	_, _ = c.try(context.Background(), func(ctx context.Context) error { // each caller meets the error again
		pipe := conn.server.Pipeline()
		for _, cmd := range p.commands {
			_ = pipe.Process(ctx, cmd) // this only queues it
		}
		_, err := pipe.Exec(ctx)
		_, refused := errors.AsType[goredis.Error](err)
		p.answered = err == nil || refused
		if errors.Is(err, goredis.Nil) || refusedWith(err, "NOSCRIPT") {
			return nil
		}
		return err
	})
}
