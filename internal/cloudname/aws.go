// Package cloudname has the rules of AWS and Google Cloud that the compiler and the drivers both apply.
// It is apart from brokername because it links regexp.
package cloudname

import (
	"regexp"
	"strings"
	"time"
)

// The longest that SQS allows.
const (
	SQSMaxWait       = 20 * time.Second
	SQSMaxVisibility = 12 * time.Hour
	SQSMaxDelay      = 15 * time.Minute
)

var region = regexp.MustCompile(`^(?:arn:[^:]*:[^:]*:|https?://(?:[^/]*\.)?)([a-z]{2,4}(?:-[a-z]+)+-\d+)(?::|\.[^/]*(?:amazonaws|aws))`)

// AWSRegion returns the region in an ARN or a queue's URL, or "".
func AWSRegion(resource string) string {
	if match := region.FindStringSubmatch(resource); match != nil {
		return match[1]
	}
	return ""
}

// IsFIFO reports whether a queue's URL or a topic's ARN names one that keeps order.
func IsFIFO(resource string) bool { return strings.HasSuffix(resource, ".fifo") }
