package amazon

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	smithy "github.com/aws/smithy-go"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// A Service is a driver's type, such as sqs.
type Service string

// Error describes what a call of the SDK returned, which may be nil.
func (s Service) Error(err error) error {
	if err == nil {
		return nil
	}
	status := Status(err)
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		e := s.refusal(api.ErrorCode(), api.ErrorMessage(), status, api.ErrorFault() == smithy.FaultClient)
		if e.Class == driver.Permanent && isLogin(err) {
			e.Refusal = true
		}
		if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok {
			e.RetryAfter = backoff.RetryAfter(answer.Response.Header.Get("Retry-After"))
		}
		return e
	}
	if _, ok := errors.AsType[smithy.InvalidParamsError](err); ok {
		return invalidMessage(err)
	}
	if status >= 300 { // as from a proxy
		e := driver.StatusError(status)
		e.Refusal = e.Class == driver.Permanent && (e.Refusal || status == http.StatusNotFound || isLogin(err))
		return e
	}
	return driver.Classify(err)
}

// isLogin reports whether err comes from getting credentials, which is a call within the call.
func isLogin(err error) bool {
	call, ok := errors.AsType[*smithy.OperationError](err)
	return ok && errors.As(call.Err, new(*smithy.OperationError))
}

// Status returns the HTTP status in an error of the SDK, or 0.
func Status(err error) int {
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		return answer.HTTPStatusCode()
	}
	return 0
}

// EntryError describes the refusal of one entry of a batch.
func (s Service) EntryError(code, detail *string, senderFault bool) error {
	return s.refusal(aws.ToString(code), aws.ToString(detail), 0, senderFault)
}

// invalidMessage returns the error for a message that the service would refuse.
func invalidMessage(err error) error { return driver.Fail(driver.Permanent, err, "4xx") }

func (s Service) refusal(code, detail string, status int, senderFault bool) *driver.Error {
	var e *driver.Error
	switch {
	case mentions(code, "Throttl", "SlowDown", "OverLimit", "RequestLimitExceeded", "TooManyRequests"):
		e = driver.Fail(driver.RateLimited, nil, "429")
	case strings.HasPrefix(code, "Internal") || mentions(code, "ServiceUnavailable", "RequestTimeout", "ExpiredToken", "RequestExpired", "RequestTimeTooSkewed",
		"IDPCommunicationError", "InvalidIdentityToken"):
		e = driver.Fail(driver.Transient, nil, "5xx")
	case status >= 300:
		e = driver.StatusError(status)
	case senderFault || isInvalid(code) || isMissing(code) || isDenial(code):
		e = driver.StatusError(http.StatusBadRequest)
	default:
		e = driver.Fail(driver.Transient, nil)
	}
	if isMissing(code) || isDenial(code) {
		e.Refusal = e.Class == driver.Permanent
	}
	detail, _, _ = strings.Cut(detail, "\n") // the refusal of a signature goes on to quote the request, with its session token
	e.Err, e.Detail, e.Tags = &refusal{s, code}, detail, append(e.Tags, "aws:"+code, string(s)+":"+code)
	return e
}

type refusal struct {
	service Service
	code    string
}

func (r *refusal) Error() string { return string(r.service) + " answered " + r.code }

// Code returns the service's code in an error that a [Service] has described, or "".
func Code(err error) string {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code
	}
	return ""
}

func isInvalid(code string) bool {
	return mentions(code, "Invalid", "Validation", "Malformed", "TooLong")
}

func isMissing(code string) bool {
	return mentions(code, "NotFound", "NoSuch", "NonExistent", "DoesNotExist")
}

// isDenial reports whether code is about the relay's credentials, its rights, or the key that encrypts for it.
func isDenial(code string) bool {
	return mentions(code, "AccessDenied", "Authoriz", "Signature", "ClientTokenId", "UnrecognizedClient", "InvalidAccessKeyId",
		"InvalidToken", "InvalidSecurity", "InvalidAddress", "InvalidBucketName", "KMS", "Kms")
}

// Chosen returns err for a resource that the message chose. If that is missing, the fault is the message's.
func Chosen(err error) error {
	if e, ok := errors.AsType[*driver.Error](err); ok && isMissing(Code(err)) && !isDenial(Code(err)) {
		e.Refusal = false
	}
	return err
}

func mentions(code string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(code, part) })
}
