package jq

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Path is the keys, indices and slices that lead to a value.
type Path = []value.Value

// A PathFilter is a [Filter] that follows paths: each output comes with the path that leads to it.
type PathFilter = func(in value.Value, at Path, yield func(value.Value, Path) error) error

// Extend returns a new path: p, then keys.
func (r *Run) Extend(p Path, keys ...value.Value) Path {
	return append(append(r.newItems(len(p)+len(keys)), p...), keys...)
}

// GetPath is getpath.
func (r *Run) GetPath(v, path value.Value) (value.Value, error) {
	if !isArray(path) {
		return r.misuse("getpath", v, path)
	}
	return r.Get(&Draft{value: v}, r.items(path))
}

// SetPath is setpath.
func (r *Run) SetPath(v, path, x value.Value) (value.Value, error) {
	if !isArray(path) {
		return r.misuse("setpath", v, path)
	}
	return r.With(v, r.items(path), x)
}

// With returns v with x at a path.
func (r *Run) With(v value.Value, path Path, x value.Value) (value.Value, error) {
	if changed, ok := r.withField(v, path, x); ok {
		return changed, nil
	}
	d := NewDraft(v)
	err := r.Set(&d, path, x)
	return r.Value(&d), err
}

// withField is the short way through a few objects.
func (r *Run) withField(v value.Value, path Path, x value.Value) (value.Value, bool) {
	if len(path) == 0 {
		return x, true
	}
	if len(path) > value.LazyDepth || !isString(path[0]) || !isObject(v) && !isNull(v) {
		return v, false
	}
	key := r.str(path[0])
	var buf [16]value.Member
	members := buf[:0]
	for key, member := range r.open(v).All() {
		members = append(members, value.Member{Key: key, Value: member})
	}
	i, found := slices.BinarySearchFunc(members, key, func(m value.Member, key string) int { return strings.Compare(m.Key, key) })
	if !found {
		members = slices.Insert(members, i, value.Member{Key: key})
	}
	var ok bool
	if members[i].Value, ok = r.withField(members[i].Value, path[1:], x); !ok {
		return v, false
	}
	return value.Object(append(r.newMembers(len(members)), members...)), true
}

// DelPaths is delpaths.
func (r *Run) DelPaths(v, paths value.Value) (value.Value, error) {
	if !isArray(paths) {
		return r.misuse("delpaths", v, paths)
	}
	ordered := r.items(paths)
	if !slices.IsSortedFunc(ordered, r.Compare) { // a parent goes before its children
		ordered = r.Extend(ordered)
		slices.SortFunc(ordered, r.Compare)
	}
	d := NewDraft(v)
	for _, path := range ordered {
		var err error
		if isArray(path) {
			err = r.edit(&d, r.items(path), Draft{gone: true})
		} else {
			err = r.expected("an array", path)
		}
		if err != nil {
			return r.refusal(err.Error(), "delpaths", v, paths)
		}
	}
	return r.Value(&d), nil
}
