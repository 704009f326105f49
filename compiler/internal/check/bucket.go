package check

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// bucketInput applies the rules of a polled bucket, whose source is s.
func (c *checker) bucketInput(s *settings.Source, b *settings.BucketInput) {
	c.bucketName(&b.Bucket)
	if c.known(&b.Prefix) && (strings.HasPrefix(b.Prefix, "/") || strings.Contains(b.Prefix, "*")) {
		c.warnAt(&b.Prefix, "prefix matches only names that start with these very characters").Helpf(`leave out "*" and a leading "/", as in in/`)
	}
	if !c.Has(&b.After) && !c.Of(s).Misspelt {
		c.errorf(s, `type %s needs "after", to say what becomes of an object that has been read`, s.Type).
			Helpf(`write "after: delete", "after: move" with move_to, or "after: keep" with a store`)
	}
	if after := c.Of(&b.After); after != nil && (b.After == "keep" || after.Uses != nil) {
		c.lastingState(&b.After, &b.StateStore, "the marks of kept objects", "a restart reads every object again")
	}
	if !c.known(&b.After) {
		return
	}
	if b.After != "keep" {
		c.ignored("without after: keep", &b.StateStore)
	}
	if b.After != "move" {
		c.refuse("needs after: move", &b.MoveTo)
		return
	}
	c.needs(s, &b.MoveTo, "after: move", "move_to")
	if c.known(&b.MoveTo) && strings.HasPrefix(b.Prefix, b.MoveTo) {
		c.errorf(&b.MoveTo, "move_to must not be empty, nor the start of prefix, since objects under it are never read")
	}
}

var readsID = regexp.MustCompile(`\.id\b|Idempotency-Key`)

// bucketOutput applies the rules of writing objects to the endpoint at o.
func (c *checker) bucketOutput(o *spec.Origin, b *settings.BucketOutput) {
	c.bucketName(&b.Bucket)
	c.nativeBatch(o)
	if key := c.Of(&b.Key); key != nil && !key.Invalid && key.Text != "" && !readsID.MatchString(key.Text) {
		key.Report(c.diags, diag.Warning, key.At, "key lacks .id, so two messages may get one name, and only one can be kept").
			Helpf(`end it with "{{.id}}.json"`)
	}
}

func (c *checker) bucketName(name *string) {
	if c.known(name) && strings.Contains(*name, "/") && !strings.HasPrefix(*name, "arn:") {
		c.errorf(name, "bucket must be a name alone, with no scheme or folder")
	}
}

// nativeBatch warns of a format on a destination whose protocol has batches of its own.
func (c *checker) nativeBatch(o *spec.Origin) {
	if d, ok := o.Field.(*settings.Destination); ok && d.Batch != nil && d.Batch.Format == "json_array" && len(d.Fallback) == 0 {
		c.ignored("on type "+d.Type+", which has batches of its own", &d.Batch.Format)
	}
}

// lastingState wants a store for what a source must remember: the one that name points to, or else the first.
func (c *checker) lastingState(field any, name *string, what, ifForgotten string) {
	if len(c.Stores) == 0 && !c.Has(name) {
		c.errorf(field, "%s need a store, or %s", what, ifForgotten).
			Helpf(`add "stores: [{name: state, type: redis, addr: localhost:6379}]", or one of type memory to forget on purpose`)
	}
	if len(c.Stores) > 1 && !c.Has(name) {
		if _, forgets := c.Stores[0].Driver.(*settings.MemoryStore); forgets {
			c.errorf(field, "%s would go to the first store, which is in memory, so %s", what, ifForgotten).
				Helpf("name the store in state_store")
		}
	}
}
