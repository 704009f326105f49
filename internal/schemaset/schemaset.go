// Package schemaset compiles a JSON Schema from documents that its caller
// supplies, in one way for the compiler and for a relay, and words its errors.
package schemaset

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Documents lie in a made-up folder, so that their URLs say nothing of the
// machine. It is deep enough for any run of "../".
const (
	origin = "schema://"
	folder = "/~"
	depth  = 64
)

var base = origin + strings.Repeat(folder, depth) + "/"

// Compile compiles the document named root. load returns the JSON of a name,
// which is a URL relative to the folder of root unless a $ref spelt it otherwise.
func Compile(root string, load func(name string) (string, error)) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.Draft, c.AssertFormat = jsonschema.Draft2020, true
	c.LoadURL = func(address string) (io.ReadCloser, error) {
		text, err := load(nameOf(address))
		if err == nil {
			err = checkDraft(text)
		}
		return io.NopCloser(strings.NewReader(text)), err
	}
	schema, err := c.Compile(base + root)
	if err != nil {
		return nil, Plain(err)
	}
	return schema, nil
}

func nameOf(address string) string {
	path, ok := strings.CutPrefix(address, origin)
	if !ok {
		return address
	}
	up := depth
	for ; up > 0 && strings.HasPrefix(path, folder+"/"); up-- {
		path = path[len(folder):]
	}
	if up == depth {
		return path
	}
	return strings.Repeat("../", up) + path[1:]
}

// checkDraft refuses custom meta-schemas, of which the library would follow a cycle for ever.
func checkDraft(text string) error {
	doc, _ := value.Parse(text)
	if draft, ok := doc.Get("$schema"); ok {
		if u, err := url.Parse(draft.Text()); err != nil || u.Host != "json-schema.org" {
			return fmt.Errorf("$schema %q is not a draft of json-schema.org", draft.Text())
		}
	}
	return nil
}

// Plain turns an error of the library into one line, without made-up URLs.
func Plain(err error) error {
	if wrapper, ok := errors.AsType[*jsonschema.SchemaError](err); ok && wrapper.Err != nil {
		err = wrapper.Err
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return errors.New("not a valid schema: " + Describe(invalid, nil))
	}
	words := strings.Fields(strings.TrimPrefix(err.Error(), "jsonschema: "))
	for i, word := range words {
		words[i] = nameOf(word)
	}
	return errors.New(strings.Join(words, " "))
}
