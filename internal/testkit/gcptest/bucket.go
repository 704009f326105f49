package gcptest

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// BucketName is that of every [Bucket].
const BucketName = "data"

// A Bucket is fake-gcs-server with one bucket.
type Bucket struct {
	*httptest.Server
	// Env is that of [Env].
	Env map[string]string

	t    testing.TB
	fake *fakestorage.Server
}

// NewBucket starts one. If intercept is not nil it sees each request first, and reports whether it has answered.
func NewBucket(t testing.TB, intercept func(http.ResponseWriter, *http.Request) bool) *Bucket {
	b := &Bucket{Env: Env(t), t: t}
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept == nil || !intercept(w, r) {
			b.Serve(w, r)
		}
	}))
	var err error
	b.fake, err = fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, PublicHost: b.Listener.Addr().String()})
	testkit.Must(t, err)
	b.fake.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: BucketName})
	b.Start()
	t.Cleanup(b.Close)
	return b
}

// Serve answers a request. It checks the generation of a download, copy or delete, which the fake does not.
func (b *Bucket) Serve(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if want := cmp.Or(r.Header.Get("X-Goog-If-Generation-Match"), query.Get("ifSourceGenerationMatch"), query.Get("ifGenerationMatch")); want != "" && want != "0" {
		name, _, _ := strings.Cut(r.URL.Path, "/rewriteTo/")
		name = strings.TrimPrefix(strings.TrimPrefix(name, "/"+BucketName+"/"), "/storage/v1/b/"+BucketName+"/o/")
		if o, err := b.fake.GetObject(BucketName, name); err == nil && strconv.FormatInt(o.Generation, 10) != want {
			w.WriteHeader(http.StatusPreconditionFailed)
			return
		}
	}
	b.fake.HTTPHandler().ServeHTTP(w, r)
}

// Put writes an object.
func (b *Bucket) Put(name, content string) { b.PutWith(fakestorage.ObjectAttrs{Name: name}, content) }

// PutWith writes an object that has more than a name.
func (b *Bucket) PutWith(attrs fakestorage.ObjectAttrs, content string) {
	attrs.BucketName = BucketName
	b.fake.CreateObject(fakestorage.Object{ObjectAttrs: attrs, Content: []byte(content)})
}

// Get returns an object.
func (b *Bucket) Get(name string) fakestorage.Object {
	b.t.Helper()
	o, err := b.fake.GetObject(BucketName, name)
	testkit.Must(b.t, err)
	return o
}

// Names lists the objects, in order.
func (b *Bucket) Names() (names []string) {
	list, err := b.fake.ListObjectsWithOptionsPaginated(BucketName, fakestorage.ListOptions{})
	testkit.Must(b.t, err)
	for _, o := range list.Objects {
		names = append(names, o.Name)
	}
	return names
}
