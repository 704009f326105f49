package catalog

import (
	"regexp"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func bucketInputArguments(k *settings.BucketInput) []Argument {
	arguments := []Argument{Splitter{&k.Split, &k.CSV}}
	if k.After == "keep" || translate.Uses(k.After) != nil {
		arguments = append(arguments, UsesStore{&k.After})
	}
	return arguments
}

func bucketOutputArguments(keys settings.Driver) []Argument { return []Argument{BatchOf{keys}} }

// onlyHeaders is [Driver.OncePerBatch] for objects: key divides a batch, and each line has its own body.
func onlyHeaders(key string) bool { return key == "headers" }

// bucketInput applies the rules of a polled bucket, whose source is s.
func (c *Checker) bucketInput(s *settings.Source, b *settings.BucketInput) {
	c.bucketName(&b.Bucket)
	if c.Known(&b.Prefix) && (strings.HasPrefix(b.Prefix, "/") || strings.Contains(b.Prefix, "*")) {
		c.Warnf(&b.Prefix, "prefix matches only names that start with these very characters").Helpf(`leave out "*" and a leading "/", as in in/`)
	}
	if !c.Has(&b.After) && !c.Of(s).Misspelt {
		c.Errorf(s, `type %s needs "after", to say what becomes of an object that has been read`, s.Type).
			Helpf(`write "after: delete", "after: move" with move_to, or "after: keep" with a store`)
	}
	if after := c.Of(&b.After); after != nil && (b.After == "keep" || after.Uses != nil) {
		c.lastingState(&b.After, &b.StateStore, "the marks of kept objects", "a restart reads every object again")
	}
	if !c.Known(&b.After) {
		return
	}
	if b.After != "keep" {
		c.Ignored("without after: keep", &b.StateStore)
	}
	if b.After != "move" {
		c.Refuse("needs after: move", &b.MoveTo)
		return
	}
	c.Needs(s, &b.MoveTo, "after: move", "move_to")
	if c.Known(&b.MoveTo) && strings.HasPrefix(b.Prefix, b.MoveTo) {
		c.Errorf(&b.MoveTo, "move_to must not be empty, nor the start of prefix, since objects under it are never read")
	}
}

var readsID = regexp.MustCompile(`\.id\b|Idempotency-Key`)

// bucketOutput applies the rules of writing objects to the endpoint that has keys.
func (c *Checker) bucketOutput(keys settings.Driver, b *settings.BucketOutput) {
	c.bucketName(&b.Bucket)
	c.nativeBatch(keys)
	if strings.HasSuffix(b.Key.Text, ".gz") && !c.Has(&b.Compression) {
		c.Warnf(&b.Key, "key ends in .gz, and the object is not compressed").Helpf("add compression: gzip")
	}
	if key := c.Of(&b.Key); key != nil && !key.Invalid && key.Text != "" && !readsID.MatchString(key.Text) {
		key.Report(c.Diags, diag.Warning, key.At, "key lacks .id, so two messages may get one name, and only one can be kept").
			Helpf(`end it with "{{.id}}.json"`)
	}
}

func (c *Checker) bucketName(name *string) {
	if c.Known(name) && strings.Contains(*name, "/") && !strings.HasPrefix(*name, "arn:") {
		c.Errorf(name, "bucket must be a name alone, with no scheme or folder")
	}
}
