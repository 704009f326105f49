package s3

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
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
	input := &awss3.PutObjectInput{Bucket: w.bucket, Key: &key, Body: bytes.NewReader(bytes.Clone(u.Body)), Metadata: metadata(u.Metadata)}
	if u.Type != "" && isPrintable(u.Type) {
		input.ContentType = &u.Type
	}
	out, err := w.api.PutObject(ctx, input)
	if err != nil {
		return nil, service.Error(err)
	}
	return amazon.Reply("S3-Key", key, "S3-Etag", unquote(out.ETag), "S3-Version-Id", aws.ToString(out.VersionId)), nil
}

// metadata keeps what S3 takes: the idempotency key, then the spec's headers, then the message's.
func metadata(header message.Header) map[string]string {
	kept, room := map[string]string{}, maxMetadataBytes
	add := func(name string) {
		text, found := header.Lookup(name)
		name = strings.ToLower(name)
		if _, repeated := kept[name]; found && !repeated && message.ValidName(name) && isPrintable(text) && len(name)+len(text) <= room {
			kept[name], room = text, room-len(name)-len(text)
		}
	}
	add("Idempotency-Key")
	for _, f := range slices.Backward(header) {
		add(f.Name)
	}
	return kept
}

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}
