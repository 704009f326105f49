// Package metric names what a relay measures, without a metrics library.
package metric

// A Desc describes a family of series.
type Desc struct {
	Name    string // without the prefix hikyaku_
	Help    string
	Labels  []string
	Buckets []float64
}

// A Counter only goes up.
type Counter interface{ Add(float64) }

// A Gauge goes up and down.
type Gauge interface {
	Set(float64)
	Add(float64)
}

// A Histogram counts observations in buckets.
type Histogram interface{ Observe(float64) }

// A Registry returns the series with the given label values, making it if it is
// new. That is slow beside using one, so bind series at start.
type Registry interface {
	Counter(d *Desc, labels ...string) Counter
	Gauge(d *Desc, labels ...string) Gauge
	Histogram(d *Desc, labels ...string) Histogram
	// GaugeFunc adds a gauge that is computed when it is read.
	GaugeFunc(d *Desc, read func() float64, labels ...string)
}

// Off is the registry of a relay without metrics.
var Off Registry = off{}

type off struct{}

func (off) Counter(*Desc, ...string) Counter           { return off{} }
func (off) Gauge(*Desc, ...string) Gauge               { return off{} }
func (off) Histogram(*Desc, ...string) Histogram       { return off{} }
func (off) GaugeFunc(*Desc, func() float64, ...string) {}
func (off) Add(float64)                                {}
func (off) Set(float64)                                {}
func (off) Observe(float64)                            {}

// Lazy returns a counter that is looked up each time it is used, for rare
// events whose series should not exist before the first.
func Lazy(r Registry, d *Desc, labels ...string) Counter { return lazy{r, d, labels} }

type lazy struct {
	registry Registry
	desc     *Desc
	labels   []string
}

func (l lazy) Add(n float64) { l.registry.Counter(l.desc, l.labels...).Add(n) }
