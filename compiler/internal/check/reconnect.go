package check

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// reconnect applies the rules of any source's reconnect block.
func (c *checker) reconnect(o *spec.Origin) {
	if r, ok := o.Field.(*settings.Reconnect); ok && r.MaxBackoff != 0 && r.MaxBackoff < r.Backoff {
		c.errorf(&r.MaxBackoff, "max_backoff (%v) is below backoff (%v)", r.MaxBackoff, r.Backoff)
	}
}
