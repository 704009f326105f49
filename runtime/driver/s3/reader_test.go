package s3

import (
	"testing"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/bucket"
)

// Stores hold these keys. With any other, a relay would read every kept object again.
func TestKeyOfAKeptObjectNeverChanges(t *testing.T) {
	r := reader{client: &client{bucket: new("shop")}}
	if got := r.Record(bucket.Object{Name: "in/a b", Version: "9f2c"}); got != "s3:shop:in/a b:9f2c" {
		t.Errorf("got %q", got)
	}
}
