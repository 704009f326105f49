// Package s3 reads and writes the objects of S3, and of stores that speak its protocol.
//
// A source deletes, moves or remembers an object only once all of its messages
// are final, and only if its ETag is still the one that was read.
package s3

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

const service amazon.Service = "s3"

// Source returns one that polls a bucket. The splitter is nil unless the key split is a jq program.
func Source(keys settings.S3Input, splitter transform.Split) driver.Source {
	return bucket.Source(bucket.Input{
		Keys: keys.BucketInput, JQ: splitter, Retry: keys.Retry, Stall: 5 * time.Minute,
		Open: func(h *driver.Host) (bucket.Reader, error) {
			c, err := open(h, keys.AWS, keys.Bucket)
			return reader{c, keys.Prefix}, err
		},
	})
}

// Destination returns one that writes an object for each message or, with the key batch, for each batch.
func Destination(keys settings.S3Output, batch *settings.Batch) driver.Destination {
	return bucket.Destination(bucket.Output{
		Keys: keys.BucketOutput, All: &keys, Batched: batch != nil, MetadataBytes: maxMetadataBytes, IsText: isPrintable,
		Open: func(h *driver.Host) (bucket.Writer, error) {
			c, err := open(h, keys.AWS, keys.Bucket)
			return writer{c}, err
		},
	})
}

type client struct {
	*amazon.Config
	api    *awss3.Client
	bucket *string
}

func open(h *driver.Host, keys settings.AWS, name string) (*client, error) {
	config, err := amazon.Load(h, keys, name)
	if err != nil {
		return nil, err
	}
	return &client{config, awss3.NewFromConfig(config.Config, func(o *awss3.Options) {
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a download may be resumed
		if o.UsePathStyle = o.BaseEndpoint != nil; o.UsePathStyle {
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // not every store takes trailers
		}
	}), &name}, nil
}
