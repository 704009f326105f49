package httpin

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpport"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listen returns a source that serves requests with net/http. The options come
// from the packages of runtime/auth.
func Listen(s settings.HTTPListen, options ...auth.Option) driver.Source {
	return ListenWith(nil, s, options...)
}

// ListenWith is [Listen] for the package of another engine.
func ListenWith(engine httpport.Engine, s settings.HTTPListen, options ...auth.Option) driver.Source {
	return &server{listener: newListener(s, options), engine: engine, running: make(chan struct{})}
}

type server struct {
	*listener
	engine  httpport.Engine
	port    *httpport.Port
	running chan struct{} // another source on the port may start it before this one runs
}

func (*server) Listens() {}

func (s *server) Open(h *driver.Host) (err error) {
	if err = s.open(h); err == nil {
		s.port, err = httpport.Open(h, s.settings.Listen, s.settings.Path, s.guard.Load(), httpport.Answering(s, s.engine))
	}
	return err
}

func (s *server) Run(ctx context.Context, in driver.Intake) error {
	s.attach(in)
	close(s.running)
	return s.port.Run(ctx)
}

func (s *server) Reload(next driver.Source) (commit func(), err error) {
	g, err := auth.Open(s.host, next.(*server).options...)
	if err != nil {
		return nil, err
	}
	renew, err := s.port.Renew(g)
	if err != nil {
		return nil, err
	}
	return func() {
		s.guard.Store(g)
		renew()
	}, nil
}

func (s *server) Screen(r *request) (answer, bool) {
	<-s.running
	return s.screen(r)
}

func (s *server) Answer(r *request) answer {
	<-s.running
	return s.serve(r)
}
