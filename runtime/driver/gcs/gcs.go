// Package gcs reads and writes the objects of Google Cloud Storage.
//
// A source deletes, moves or remembers an object only once all of its messages
// are final, and only if its generation is still the one that was read. A
// destination creates objects, and never replaces one.
package gcs

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/auth/httptransport"
	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/google"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

const (
	maxIdleConnections = 256
	maxDetail          = 512
	// silenceLimit is how long a shared connection may be silent before a ping, and then before it is replaced.
	silenceLimit = 5 * time.Second
)

// Source returns one that polls a bucket. The splitter is nil unless the key split is a jq program.
func Source(keys settings.GCSInput, splitter transform.Split) driver.Source {
	return bucket.Source(bucket.Input{
		Keys: keys.BucketInput, JQ: splitter,
		Open: func(h *driver.Host) (bucket.Reader, error) {
			c, err := open(h, keys.GCP, keys.Bucket)
			return reader{c, keys.Prefix}, err
		},
	})
}

// Destination returns one that writes an object for each message or, with the key batch, for each batch.
func Destination(keys settings.GCSOutput, batch *settings.Batch) driver.Destination {
	return bucket.Destination(bucket.Output{
		Keys: keys.BucketOutput, All: &keys, Batched: batch != nil, MetadataBytes: maxMetadataBytes, IsText: isText,
		Open: func(h *driver.Host) (bucket.Writer, error) {
			c, err := open(h, keys.GCP, keys.Bucket)
			return writer{c}, err
		},
	})
}

// A client makes one attempt at each request.
type client struct {
	bucket    *storage.BucketHandle
	transport *http.Transport
}

func open(h *driver.Host, keys settings.GCP, name string) (*client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = maxIdleConnections
	transport.MaxIdleConnsPerHost = maxIdleConnections
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: silenceLimit, PingTimeout: silenceLimit}
	web := &http.Client{Transport: transport}
	// Credentials are added to web below, so the SDK must not look for its own.
	options := []option.ClientOption{option.WithHTTPClient(web), option.WithoutAuthentication()}
	emulator := os.Getenv("STORAGE_EMULATOR_HOST") != "" // which the SDK then uses
	if keys.Endpoint != "" {
		if err := scalar.URL(keys.Endpoint, []string{"http", "https"}); err != nil {
			return nil, fmt.Errorf("gcp.endpoint %w", err)
		}
		endpoint, _ := url.Parse(keys.Endpoint) // it has just been checked
		endpoint.Path = cmp.Or(strings.TrimRight(endpoint.Path, "/"), "/storage/v1") + "/"
		emulator, options = !cloudname.IsGoogle(endpoint.Hostname()), append(options, option.WithEndpoint(endpoint.String()))
	}
	if !emulator || google.HasKey(keys) {
		credentials, err := google.Credentials(keys)
		if err != nil {
			return nil, err
		}
		if err := httptransport.AddAuthorizationMiddleware(web, credentials); err != nil {
			return nil, err
		}
	}
	api, err := storage.NewClient(h.Work, options...)
	if err != nil {
		return nil, err
	}
	api.SetRetry(storage.WithPolicy(storage.RetryNever))
	return &client{api.Bucket(name), transport}, nil
}

func (c *client) CloseIdle() { c.transport.CloseIdleConnections() }

// statusOf returns the HTTP status in an error of the SDK, or 0.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code
	}
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return http.StatusNotFound
	}
	return 0
}

// describe returns an error of the SDK, which may be nil, as the retry policy needs it.
func describe(err error) error {
	status := statusOf(err)
	if status == 0 {
		return mapping.WithoutURL(err)
	}
	e := refusal(status, err.Error())
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		e.Detail, e.RetryAfter = fmt.Sprintf("%.*s", maxDetail, cmp.Or(answer.Message, answer.Body)), backoff.RetryAfter(answer.Header.Get("Retry-After"))
	}
	return e
}

func refusal(status int, detail string) *driver.Error {
	e := driver.StatusError(status)
	e.Refusal = e.Refusal || status == http.StatusNotFound // to a writer, only the bucket can be missing
	e.Tags, e.Detail = append(e.Tags, "gcs:"+strconv.Itoa(status)), detail
	return e
}
