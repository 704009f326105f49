package gcs

import (
	"testing"

	"cloud.google.com/go/storage"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
)

// Stores hold these keys. With any other, a relay would read every kept object again.
func TestKeyOfAKeptObjectNeverChanges(t *testing.T) {
	r := reader{client: &client{bucket: new(storage.Client).Bucket("shop")}}
	if got := r.Record(bucket.Object{Name: "in/a b", Version: "17"}); got != "gcs:shop:in/a b:17" {
		t.Errorf("got %q", got)
	}
}
