package mapping

import (
	"errors"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

var errOvertook = driver.Fail(driver.Transient, errors.New("an earlier message of its batch must be sent again first"))

// FailOvertakers fails each message of a batch that got through behind one of
// the same unit that will be retried. The unit "" has no order.
func FailOvertakers(errs []error, unit func(i int) string) {
	failed := map[string]bool{}
	for i, err := range errs {
		if err != nil && driver.Classify(err).Class != driver.Permanent && unit(i) != "" {
			failed[unit(i)] = true
		} else if err == nil && len(failed) > 0 && failed[unit(i)] {
			errs[i] = errOvertook
		}
	}
}
