package httpclient

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

const (
	// maxDrain is how much of an unwanted answer is read to keep its connection.
	maxDrain = 256 << 10
	// maxDrainWait is how long that may take.
	maxDrainWait = time.Second
)

var (
	// ErrIncomplete says that the body of a success was wanted, and did not arrive whole.
	ErrIncomplete = errors.New("the answer did not arrive whole")
	// errUnread says that a receiver answered with a success, and did not take all of the request.
	errUnread = errors.New("the receiver answered before it had taken the whole request")
)

// Unread returns the failure of a request that was answered with a success, and could not be written.
func Unread(cause error) error {
	return driver.Fail(driver.Transient, fmt.Errorf("%w: %w", errUnread, cause), "http:unread")
}

// Wants reports whether the body of an answer matters. If not, the status is the answer, whatever follows it.
func (r *Request) Wants(status int) bool { return r.Limit > 0 && status/100 == 2 }

// mayBeReading reports whether a receiver that has answered could still be reading
// r, so that hanging up would cut it short. Its answer is then read to the end.
func (r *Request) mayBeReading(status int) bool {
	return status/100 == 2 && len(r.Body) > driver.SmallBody
}

// DrainWait returns how long an attempt waits for the body of an answer, or false if until it ends.
func (r *Request) DrainWait(ctx context.Context, status int) (time.Duration, bool) {
	wait := maxDrainWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(time.Until(deadline)/2, wait)
	}
	return wait, !r.Wants(status) && !r.mayBeReading(status)
}

// ReadBody completes the reply to r as [Transport.Exchange] promises, and reports whether it came to the end of body.
func ReadBody(ctx context.Context, reply *driver.Reply, body io.Reader, r *Request) (whole bool, err error) {
	decoded, limit, claim := body, maxDetail, driver.Claim{Space: r.Room}
	if r.Wants(reply.Status) {
		limit = r.Limit
	} else if r.Limit > 0 {
		limit = driver.SmallBody // a refusal may give its reason in JSON
	}
	if r.Limit > 0 && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		reply.Header = reply.Header.Without("Content-Encoding")
		decoded, err = gzip.NewReader(body)
	} else if length := declaredLength(reply); limit > driver.SmallBody && length > 0 {
		limit = min(limit, length)
		err = claim.Cover(ctx, limit, limit) // at once, as the attempt's timeout bounds a receiver that stalls
	}
	if err == nil {
		reply.Body, err = claim.ReadAll(ctx, decoded, limit)
	}
	claim.ReleaseWith(reply.Body)
	if err == nil || errors.Is(err, driver.ErrTooLarge) {
		rest := int64(maxDrain)
		if r.mayBeReading(reply.Status) {
			rest = math.MaxInt64
		}
		_, err = io.CopyN(io.Discard, body, rest)
		return err == io.EOF, nil //nolint:errorlint // an error that wraps it is no clean end
	}
	reply.Body = nil
	if r.Wants(reply.Status) {
		return false, fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return false, nil
}

// declaredLength returns 0 if the reply states none that holds.
func declaredLength(reply *driver.Reply) int {
	text, ok := reply.Header.Lookup("Content-Length")
	if !ok || reply.Header.Get("Transfer-Encoding") != "" {
		return 0
	}
	length, _ := strconv.Atoi(text)
	return length
}
