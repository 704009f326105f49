// Package awsname holds what the compiler and the drivers both know of AWS.
package awsname

import (
	"regexp"
	"strings"
	"time"
)

// The longest that SQS allows.
const (
	MaxWait       = 20 * time.Second
	MaxVisibility = 12 * time.Hour
	MaxDelay      = 15 * time.Minute
)

var region = regexp.MustCompile(`^(?:arn:[^:]*:[^:]*:|https?://(?:[^/]*\.)?)([a-z]{2,4}(?:-[a-z]+)+-\d+)(?::|\.[^/]*(?:amazonaws|aws))`)

// Region returns the region in an ARN or a queue's URL, or "".
func Region(resource string) string {
	if match := region.FindStringSubmatch(resource); match != nil {
		return match[1]
	}
	return ""
}

// IsFIFO reports whether a queue's URL or a topic's ARN names one that keeps order.
func IsFIFO(resource string) bool { return strings.HasSuffix(resource, ".fifo") }
