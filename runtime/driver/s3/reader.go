package s3

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/amazon"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

type reader struct {
	*client
	prefix string
}

// Check lists, which a policy may allow for the prefix alone.
func (r reader) Check(ctx context.Context) error {
	_, err := r.api.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{Bucket: r.bucket, Prefix: &r.prefix, MaxKeys: new(int32(1))})
	return service.Error(err)
}

func (r reader) List(ctx context.Context, prefix, token string) (objects []bucket.Object, next string, _ error) {
	input := &awss3.ListObjectsV2Input{Bucket: r.bucket, Prefix: &prefix, EncodingType: "url"} // XML cannot hold every name
	if token != "" {
		input.ContinuationToken = &token
	}
	out, err := r.api.ListObjectsV2(ctx, input)
	if err != nil {
		return nil, "", service.Error(err)
	}
	for _, o := range out.Contents {
		name := aws.ToString(o.Key)
		if decoded, err := url.QueryUnescape(name); err == nil && out.EncodingType == "url" {
			name = decoded
		}
		if !strings.HasSuffix(name, "/") {
			objects = append(objects, bucket.Object{Name: name, Version: unquote(o.ETag), Size: aws.ToInt64(o.Size)})
		}
	}
	return objects, aws.ToString(out.NextContinuationToken), nil
}

func (r reader) Read(ctx context.Context, o bucket.Object, offset int64) (*bucket.Content, error) {
	input := &awss3.GetObjectInput{Bucket: r.bucket, Key: &o.Name, IfMatch: etag(o)}
	if offset > 0 {
		input.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	out, err := r.api.GetObject(ctx, input)
	if err != nil {
		return nil, objectError(err)
	}
	if unquote(out.ETag) != o.Version { // not every store minds If-Match
		out.Body.Close()
		return nil, bucket.ErrGone
	}
	content := &bucket.Content{Body: out.Body, Encoding: aws.ToString(out.ContentEncoding)}
	if declared := aws.ToString(out.ContentType); declared != "binary/octet-stream" { // which S3 makes up
		content.Type = declared
	}
	for _, name := range slices.Sorted(maps.Keys(out.Metadata)) {
		content.Metadata = append(content.Metadata, message.Field{Name: message.CanonicalName(name), Value: out.Metadata[name]})
	}
	return content, nil
}

func (r reader) Copy(ctx context.Context, o bucket.Object, to string) error {
	if err := r.unchanged(ctx, o); err != nil {
		return err
	}
	from := *r.bucket + "/" + strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(o.Name))
	_, err := r.api.CopyObject(ctx, &awss3.CopyObjectInput{Bucket: r.bucket, Key: &to, CopySource: &from, CopySourceIfMatch: etag(o)})
	return objectError(err)
}

func (r reader) Delete(ctx context.Context, o bucket.Object) error {
	if err := r.unchanged(ctx, o); err != nil {
		return err
	}
	_, err := r.api.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: r.bucket, Key: &o.Name, IfMatch: etag(o)})
	return objectError(err)
}

// unchanged is for the stores that ignore the condition of a copy or a delete.
func (r reader) unchanged(ctx context.Context, o bucket.Object) error {
	out, err := r.api.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: r.bucket, Key: &o.Name})
	if err == nil && unquote(out.ETag) != o.Version {
		return bucket.ErrGone
	}
	return objectError(err)
}

func (r reader) Record(o bucket.Object) string {
	return "s3:" + *r.bucket + ":" + o.Name + ":" + o.Version
}

func (r reader) Describe(o bucket.Object, p bucket.Part) (string, []value.Member) {
	id, attributes := o.Version, append(make([]value.Member, 0, 6),
		mapping.Text("s3.bucket", *r.bucket), mapping.Text("s3.key", o.Name), mapping.Text("s3.etag", o.Version), mapping.Int("s3.size", o.Size))
	if p.Line > 0 {
		id, attributes = id+"-"+strconv.FormatInt(p.Line, 10), append(attributes, mapping.Int("s3.line", p.Line))
	} else if p.Item > 0 {
		id, attributes = id+"-"+strconv.FormatInt(p.Item, 10), append(attributes, mapping.Int("s3.item", p.Item))
	}
	// Objects with the same content have the same ETag.
	return id + "-" + mapping.ShortHash([]byte(*r.bucket+"/"+o.Name)), attributes
}

func objectError(err error) error {
	if status := amazon.Status(err); status == http.StatusNotFound || status == http.StatusPreconditionFailed {
		return bucket.ErrGone
	}
	return service.Error(err)
}

func etag(o bucket.Object) *string { return new(`"` + o.Version + `"`) }

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
