// Package prometheus keeps a relay's metrics, and serves them to the admin API.
package prometheus

import (
	"net/http"
	"sync"

	prom "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
)

const namespace = "hikyaku"

// New returns an empty registry, but for the metrics of Go and of the process, which the library's default one has.
func New() metric.Registry {
	return &registry{registerer: prom.DefaultRegisterer, gatherer: prom.DefaultGatherer, families: map[*metric.Desc]prom.Collector{}}
}

type registry struct {
	registerer prom.Registerer
	gatherer   prom.Gatherer

	mu       sync.Mutex
	families map[*metric.Desc]prom.Collector
}

// ServeHTTP writes the text format, which every scraper reads. The handler of
// promhttp would link the other formats too.
func (r *registry) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	families, err := r.gatherer.Gather()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, f := range families {
		if _, err := expfmt.MetricFamilyToText(w, f); err != nil {
			return // the scraper has left
		}
	}
}

func family[V prom.Collector](r *registry, d *metric.Desc, create func() V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.families[d] == nil {
		r.families[d] = create()
		r.registerer.MustRegister(r.families[d])
	}
	return r.families[d].(V)
}

func (r *registry) Counter(d *metric.Desc, labels ...string) metric.Counter {
	return family(r, d, func() *prom.CounterVec {
		return prom.NewCounterVec(prom.CounterOpts{Namespace: namespace, Name: d.Name, Help: d.Help}, d.Labels)
	}).WithLabelValues(labels...)
}

func (r *registry) Gauge(d *metric.Desc, labels ...string) metric.Gauge {
	return family(r, d, func() *prom.GaugeVec {
		return prom.NewGaugeVec(prom.GaugeOpts{Namespace: namespace, Name: d.Name, Help: d.Help}, d.Labels)
	}).WithLabelValues(labels...)
}

func (r *registry) Histogram(d *metric.Desc, labels ...string) metric.Histogram {
	return family(r, d, func() *prom.HistogramVec {
		return prom.NewHistogramVec(prom.HistogramOpts{Namespace: namespace, Name: d.Name, Help: d.Help, Buckets: d.Buckets}, d.Labels)
	}).WithLabelValues(labels...)
}

func (r *registry) GaugeFunc(d *metric.Desc, read func() float64, labels ...string) {
	opts := prom.GaugeOpts{Namespace: namespace, Name: d.Name, Help: d.Help, ConstLabels: prom.Labels{}}
	for i, name := range d.Labels {
		opts.ConstLabels[name] = labels[i]
	}
	gauge := prom.NewGaugeFunc(opts, read)
	r.registerer.Unregister(gauge) // after a reload, the new function takes over
	r.registerer.MustRegister(gauge)
}
