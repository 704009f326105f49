package backoff

import (
	"strconv"
	"time"
)

// RetryAfter returns the wait that a Retry-After header asks for, in seconds or
// as an HTTP date. It is not positive if the header asks for none.
func RetryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	for _, layout := range []string{time.RFC1123, time.RFC850, time.ANSIC} {
		if at, err := time.Parse(layout, text); err == nil {
			return time.Until(at)
		}
	}
	return 0
}

// LongestPause limits how long one Retry-After may hold up all the calls to a service.
const LongestPause = 10 * time.Minute

// Affords reports whether a wait is no longer than the retries that are left could take, at longest each.
func Affords(wait time.Duration, retries int, longest time.Duration) bool {
	return retries > 0 && wait/time.Duration(retries) <= longest
}
