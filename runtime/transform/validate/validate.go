// Package validate is the transform that holds a body to a JSON Schema.
//
// The schema comes whole from the compiler: nothing here opens a file or a connection.
package validate

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/hikyakuc/hikyakuc/internal/schemaset"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Document is one file of a schema. Its URL is relative to the folder of the root.
type Document struct{ URL, JSON string }

// Step fails a message whose body does not match with a [*transform.InvalidError]
// that carries onInvalid. The first document is the root of the schema. If the
// schema is malformed, which the compiler rules out, every message fails.
func Step(documents []Document, onInvalid ...string) transform.Step {
	schema, err := compile(documents)
	return transform.Step{Apply: func(_ context.Context, m *message.Message) error {
		if err != nil {
			return fmt.Errorf("validate: %w", err)
		}
		if problems, found := check(schema, m); problems != "" {
			return &transform.InvalidError{Problems: problems, Found: found, To: onInvalid}
		}
		return nil
	}}
}

func compile(documents []Document) (*jsonschema.Schema, error) {
	if len(documents) == 0 {
		return nil, errors.New("there is no schema")
	}
	return schemaset.Compile(documents[0].URL, func(name string) (string, error) {
		for _, d := range documents {
			if d.URL == name {
				return d.JSON, nil
			}
		}
		return "", errors.New(name + " was not compiled in")
	})
}

// check returns the problems of m's body, or "". If they concern values, found quotes those.
func check(schema *jsonschema.Schema, m *message.Message) (problems, found string) {
	doc := m.JSON(nil)
	switch {
	case len(m.Body()) == 0:
		return "the body is empty", ""
	case !doc.Valid():
		return "the body is not JSON", ""
	}
	var lease value.ScratchLease
	lease.Hold(value.Decoded(m.Body()))
	defer lease.Release()
	root := doc.Root().Expand()
	if problem := pastLimit(root, 0); problem != "" {
		return problem, ""
	}
	instance := root.Any()
	err := schema.Validate(instance)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		found = schemaset.Describe(invalid, instance)
		withholdNumbers(invalid)
		return schemaset.Describe(invalid, instance), found
	} else if err != nil {
		return "the schema cannot be applied to the body", schemaset.Plain(err).Error()
	}
	return "", ""
}

// withholdNumbers takes the body's numbers out of the messages in err.
func withholdNumbers(err *jsonschema.ValidationError) {
	switch path.Base(err.KeywordLocation) {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		err.Message, _, _ = strings.Cut(err.Message, " but found ")
	case "multipleOf":
		if _, divisor, ok := strings.Cut(err.Message, " not multipleOf "); ok {
			err.Message = "must be a multiple of " + divisor
		}
	}
	for _, cause := range err.Causes {
		withholdNumbers(cause)
	}
}

// The library takes cubic time over the depth of a failing body, and writes
// every number out as a fraction.
const (
	maxDepth  = 128
	maxDigits = 1000
)

func pastLimit(v value.Value, depth int) string {
	if digits, ok := v.Digits(); ok && tooLong(digits) {
		return "a number has more than 1000 digits, or an exponent beyond that"
	}
	if v.Kind() >= value.KindArray && depth == maxDepth {
		return "the body is nested deeper than 128 levels"
	}
	for _, member := range v.Members() {
		if problem := pastLimit(member.Value, depth+1); problem != "" {
			return problem
		}
	}
	for item := range v.Items() {
		if problem := pastLimit(item, depth+1); problem != "" {
			return problem
		}
	}
	return ""
}

func tooLong(digits string) bool {
	if i := strings.IndexAny(digits, "eE"); i >= 0 {
		if exponent, _ := strconv.Atoi(digits[i+1:]); exponent < -maxDigits || exponent > maxDigits {
			return true
		}
	}
	return len(digits) > maxDigits
}
