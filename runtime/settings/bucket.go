package settings

import "time"

// BucketInput holds the keys of a source that polls a bucket.
type BucketInput struct {
	// The bucket.
	Bucket string `key:"bucket,required"`
	// Read only the objects whose names start with this.
	Prefix string `key:"prefix"`
	// The time between listings.
	Interval time.Duration `key:"interval" default:"30s"`
	// The time allowed for each request. A download may take longer, and fails only if it stalls.
	Timeout time.Duration `key:"timeout" default:"10s"`
	// Makes several messages of an object. With lines, each line that is not blank is a message. With csv, each
	// record is. With a jq program such as .items[], each output is.
	Split JQ `key:"split"`
	// How split: csv reads an object.
	CSV CSV `key:"csv,wired"`
	// What to do with an object once all of its messages are finished. It must be set.
	After string `key:"after" enum:"keep delete move"`
	// With after: move, a prefix such as done/. The object's new name is this followed by its whole old name.
	MoveTo string `key:"move_to"`
	// With after: keep, the store that remembers what has been read. Default: the first.
	StateStore string `key:"state_store,fixed" is:"store"`
}

// BucketOutput holds the keys of a destination that writes objects.
type BucketOutput struct {
	// The bucket.
	Bucket string `key:"bucket,required"`
	// The name of each object. Messages of a batch go into one object if their names differ only by id and time.
	// Default: RELAY/YYYY/MM/DD/KEY.json, where KEY is the idempotency key. For a batch, the last part is
	// KEY-HASH.ndjson.
	Key Template `key:"key"`
	// The type of each object. Default: the message's, or application/x-ndjson for a batch.
	ContentType string `key:"content_type"`
	// How each object is compressed. With gzip, a default name ends in .gz, and the default type is application/gzip.
	Compression string `key:"compression" enum:"none gzip" default:"none"`
	Payload
}
