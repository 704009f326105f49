package gcs

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const pageSize = 1000

type reader struct {
	*client
	prefix string
}

// Check lists, since a reader need not be allowed to see the bucket itself.
func (r reader) Check(ctx context.Context) error {
	_, _, err := r.page(ctx, r.prefix, "", 1)
	return err
}

func (r reader) List(ctx context.Context, prefix, token string) ([]bucket.Object, string, error) {
	return r.page(ctx, prefix, token, pageSize)
}

func (r reader) page(ctx context.Context, prefix, token string, size int) (objects []bucket.Object, next string, err error) {
	query := &storage.Query{Prefix: prefix, Projection: storage.ProjectionNoACL}
	if err := query.SetAttrSelection([]string{"Name", "Generation", "Size"}); err != nil {
		return nil, "", err
	}
	var listed []*storage.ObjectAttrs
	if next, err = iterator.NewPager(r.bucket.Objects(ctx, query), size, token).NextPage(&listed); err != nil {
		return nil, "", describe(err)
	}
	for _, o := range listed {
		if isFolder := o.Size == 0 && strings.HasSuffix(o.Name, "/"); !isFolder {
			objects = append(objects, bucket.Object{Name: o.Name, Version: strconv.FormatInt(o.Generation, 10), Size: o.Size})
		}
	}
	return objects, next, nil
}

// current is o for as long as it is the live version. To name the generation
// would reach a replaced one too, and delete past a bucket's versioning.
func (r reader) current(o bucket.Object) *storage.ObjectHandle {
	return r.bucket.Object(o.Name).If(storage.Conditions{GenerationMatch: generation(o)})
}

func (r reader) Read(ctx context.Context, o bucket.Object, offset int64) (*bucket.Content, error) {
	body, err := r.current(o).ReadCompressed(true).NewRangeReader(ctx, offset, -1)
	if err != nil {
		return nil, objectError(err)
	}
	content, metadata := &bucket.Content{Body: body, Encoding: body.Attrs.ContentEncoding}, body.Metadata()
	if declared := body.Attrs.ContentType; declared != "application/octet-stream" { // which stands for none
		content.Type = declared
	}
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		content.Metadata = append(content.Metadata, message.Field{Name: message.CanonicalName(name), Value: metadata[name]})
	}
	return content, nil
}

func (r reader) Copy(ctx context.Context, o bucket.Object, to string) error {
	_, err := r.bucket.Object(to).CopierFrom(r.current(o)).Run(ctx)
	return objectError(err)
}

func (r reader) Delete(ctx context.Context, o bucket.Object) error {
	return objectError(r.current(o).Delete(ctx))
}

func (r reader) Record(o bucket.Object) string {
	return "gcs:" + r.bucket.BucketName() + ":" + o.Name + ":" + o.Version
}

func (r reader) Describe(o bucket.Object, p bucket.Part) (string, []value.Member) {
	name := r.bucket.BucketName()
	attributes := append(make([]value.Member, 0, 6),
		mapping.Text("gcs.bucket", name), mapping.Text("gcs.name", o.Name), mapping.Int("gcs.generation", generation(o)), mapping.Int("gcs.size", o.Size))
	switch {
	case p.Line > 0:
		attributes = append(attributes, mapping.Int("gcs.line", p.Line))
	case p.Item > 0:
		attributes = append(attributes, mapping.Int("gcs.item", p.Item))
	case p.SplitError != nil:
		attributes = append(attributes, mapping.Text("gcs.split_error", p.SplitError.Error()))
	}
	// A generation is unique only among the versions of one object.
	return o.Version + "-" + strconv.FormatInt(max(p.Line, p.Item), 10) + "-" + mapping.ShortHash([]byte(name+"/"+o.Name)), attributes
}

func generation(o bucket.Object) int64 {
	n, _ := strconv.ParseInt(o.Version, 10, 64) // page wrote it
	return n
}

func objectError(err error) error {
	if status := statusOf(err); status == http.StatusNotFound || status == http.StatusPreconditionFailed {
		return bucket.ErrGone
	}
	return describe(err)
}
