package interpreter

import (
	"reflect"
	"strings"

	"github.com/itchyny/gojq"
)

// Parse parses source. The literal parts of an interpolated string are those
// whose Term.Str is set, and they include each lone [Variable].
func Parse(source string) (*gojq.Query, error) {
	query, err := gojq.Parse(source)
	if err == nil && strings.Contains(source, variablePrefix) {
		markLiteral(reflect.ValueOf(query))
	}
	return query, err
}

// markLiteral walks by reflection, since gojq's tree has no visitor.
func markLiteral(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		markLiteral(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			markLiteral(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			markLiteral(v.Field(i))
		}
		if s, ok := v.Interface().(gojq.String); ok {
			for _, part := range s.Queries {
				if isVariable(part.Term.Query) {
					part.Term.Str = new(gojq.String)
				}
			}
		}
	}
}

func isVariable(q *gojq.Query) bool {
	return q != nil && q.Term != nil && q.Term.Func != nil && strings.HasPrefix(q.Term.Func.Name, variablePrefix)
}
