package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// strayField says what is wrong with reading a chain of keys from a body that fits
// schema, or returns "". A schema that allows other fields gives cause only if
// it declares one that is spelt much the same.
func strayField(schema *jsonschema.Schema, keys []string) (problem, help string) {
	for level := []*jsonschema.Schema{schema}; len(level) > 0 && len(keys) > 0; keys = keys[1:] {
		var declared []string
		var next []*jsonschema.Schema
		closed, key := allClosed(level), keys[0]
		for _, s := range parts(level) {
			declared = append(slices.AppendSeq(declared, maps.Keys(s.Properties)), s.Required...)
			if property := s.Properties[key]; property != nil {
				next = append(next, property)
			}
			for pattern := range s.PatternProperties {
				if pattern.MatchString(key) {
					return "", ""
				}
			}
		}
		level = next
		if slices.Contains(declared, key) {
			continue
		}
		declared = slices.Compact(slices.Sorted(slices.Values(declared)))
		if _, near := diag.Nearest(key, declared); closed || near {
			return fmt.Sprintf("the route's schema has no field %q here", key), diag.DidYouMean(key, declared)
		}
		break
	}
	return "", ""
}

// parts returns schemas, and all that may apply to the same value.
func parts(schemas []*jsonschema.Schema) (all []*jsonschema.Schema) {
	for todo := slices.Clone(schemas); len(todo) > 0; todo = todo[1:] {
		if s := todo[0]; s != nil && !slices.Contains(all, s) {
			all = append(all, s)
			todo = slices.Concat(todo, []*jsonschema.Schema{s.Ref, s.DynamicRef, s.RecursiveRef, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
			todo = slices.AppendSeq(todo, maps.Values(s.DependentSchemas))
		}
	}
	return all
}

// isClosed reports whether s refuses the fields that it does not declare.
func isClosed(s *jsonschema.Schema) bool {
	if s == nil {
		return false
	}
	rest := s.UnevaluatedProperties
	return s.AdditionalProperties == false || rest != nil && rest.Always != nil && !*rest.Always ||
		isClosed(s.Ref) || slices.ContainsFunc(s.AllOf, isClosed) || allClosed(s.AnyOf) || allClosed(s.OneOf)
}

func allClosed(choices []*jsonschema.Schema) bool {
	return len(choices) > 0 && !slices.ContainsFunc(choices, func(s *jsonschema.Schema) bool { return !isClosed(s) })
}
