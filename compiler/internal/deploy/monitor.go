package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// matchers is a list of PromQL label matchers, without its braces.
var matchers = regexp.MustCompile(`^(\s*[A-Za-z_]\w*\s*(=|!=|=~|!~)\s*"([^"\\\n]|\\.)*"\s*(,|$))+$`)

// A monitored is a relay as its alerts and dashboard see it.
type monitored struct {
	*spec.Spec
	selector string
}

func monitor(p *plan.Plan, selector string) (monitored, error) {
	s := p.Spec
	if s.Server.Admin.Disabled || !*s.Observability.Metrics.Prometheus {
		return monitored{}, errors.New("this relay serves no metrics; it needs server.admin, and observability.metrics.prometheus")
	}
	selector = cmp.Or(selector, fmt.Sprintf("job=%q", dnsName(s.Name)))
	if !matchers.MatchString(selector) {
		return monitored{}, errors.New(`a selector is a list of label matchers, such as namespace="payments",job="relay"`)
	}
	return monitored{s, strings.TrimRight(selector, ", ")}, nil
}

// series returns the PromQL that selects one of the relay's metrics.
func (m monitored) series(metric string, more ...string) string {
	return "hikyaku_" + metric + "{" + strings.Join(append([]string{m.selector}, more...), ",") + "}"
}

// waits reports whether any destination waits out an outage, without which oldest_waiting_seconds is absent.
func (m monitored) waits() bool {
	return slices.ContainsFunc(m.Destinations, func(d settings.Destination) bool { return d.Waits(m.Defaults, m.DeadLetter != nil) })
}

// bufferUse returns the PromQL for the share of the buffer that is in use. A buffer in memory reports only its count.
func (m monitored) bufferUse() string {
	if m.Buffer.Type == "disk" {
		return fmt.Sprintf("%s / %d", m.series("buffer_bytes"), int64(m.Buffer.MaxBytes))
	}
	return fmt.Sprintf("%s / %d", m.series("queue_depth"), m.Buffer.Size)
}

// deadLetters returns the PromQL for the dead letters of the last ten minutes. The series
// begins with its first letter, which increase alone would miss.
func (m monitored) deadLetters(outcome string) string {
	letters := m.series("dlq_total", fmt.Sprintf("outcome=%q", outcome))
	return fmt.Sprintf("sum by (destination) ((%[1]s unless %[1]s offset 10m) or increase(%[1]s[10m]))", letters)
}
