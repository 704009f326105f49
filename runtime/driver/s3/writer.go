package s3

import (
	"bytes"
	"context"
	"crypto/md5" //nolint:gosec // it is a checksum
	"encoding/base64"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

const maxMetadataBytes = 2 << 10

type writer struct{ *client }

func (w writer) Check(ctx context.Context) error {
	_, err := w.api.HeadBucket(ctx, &awss3.HeadBucketInput{Bucket: w.bucket})
	return service.Error(err)
}

func (w writer) Write(ctx context.Context, u *bucket.Upload) (*driver.Reply, error) {
	key := strings.TrimLeft(u.Name, "/")
	if key == "" {
		return nil, driver.TemplateError("key", errors.New("it is empty"))
	}
	// The transport may still be reading the body after a failure, when the message's is no longer ours.
	input := &awss3.PutObjectInput{Bucket: w.bucket, Key: &key, Body: bytes.NewReader(bytes.Clone(u.Body)), Metadata: u.MetadataMap()}
	sum := md5.Sum(u.Body) //nolint:gosec // a bucket with Object Lock demands a checksum, and every store knows this one
	input.ContentMD5 = new(base64.StdEncoding.EncodeToString(sum[:]))
	if u.Type != "" && isPrintable(u.Type) {
		input.ContentType = &u.Type
	}
	out, err := w.api.PutObject(ctx, input)
	if err != nil {
		return nil, service.Error(err)
	}
	return amazon.Reply("S3-Key", key, "S3-Etag", unquote(out.ETag), "S3-Version-Id", aws.ToString(out.VersionId)), nil
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
