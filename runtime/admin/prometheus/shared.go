package prometheus

import (
	"fmt"
	"sync"

	prom "github.com/prometheus/client_golang/prometheus"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

// Within returns the registry of a relay inside a service. Its series are also in the service's
// registerer, if there is one, with the label relay, until release is called.
func Within(service prom.Registerer, relay string) (_ metric.Registry, release func(), _ error) {
	own := prom.NewRegistry()
	r := &registry{registerer: own, gatherer: own, families: map[*metric.Desc]prom.Collector{}}
	if service == nil {
		return r, func() {}, nil
	}
	both := &mirror{Registerer: own, service: prom.WrapRegistererWith(prom.Labels{"relay": relay}, service)}
	running := prom.NewGaugeFunc(prom.GaugeOpts{Namespace: namespace, Name: "running", Help: "1 while the relay runs."}, func() float64 { return 1 })
	if err := both.service.Register(running); err != nil {
		return nil, nil, fmt.Errorf("relay %s already runs with this registerer: %w", relay, err)
	}
	both.added, r.registerer = []prom.Collector{running}, both
	return r, both.release, nil
}

// A mirror registers each collector with a service too.
type mirror struct {
	prom.Registerer
	service prom.Registerer

	mu       sync.Mutex
	added    []prom.Collector
	released bool
}

func (m *mirror) MustRegister(collectors ...prom.Collector) {
	m.Registerer.MustRegister(collectors...)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range collectors {
		if !m.released && m.service.Register(c) == nil { // a name of the service's own must not end the relay
			m.added = append(m.added, c)
		}
	}
}

func (m *mirror) Unregister(c prom.Collector) bool {
	m.service.Unregister(c)
	return m.Registerer.Unregister(c)
}

func (m *mirror) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.released = true
	for _, c := range m.added {
		m.service.Unregister(c)
	}
}
