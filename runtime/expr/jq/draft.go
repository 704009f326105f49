package jq

import (
	"math"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A Draft is a value that is being edited in place, so that many edits cost no
// more than one copy of what they touch.
type Draft struct {
	value   value.Value // unless opened
	entries []entry
	byKey   map[string]int // only for an object with many entries
	opened  value.Kind     // an array or object, once its entries are in use
	gone    bool           // deleted, but keeping its place so that indices hold
}

type entry struct {
	key string
	Draft
}

const entryBytes = 80

// NewDraft returns a draft of v.
func NewDraft(v value.Value) Draft { return Draft{value: v} }

func (d *Draft) kind() value.Kind { return max(d.opened, d.value.Kind()) }

func (r *Run) find(d *Draft, key string) int {
	const searched = 16
	if len(d.entries) <= searched {
		return slices.IndexFunc(d.entries, func(e entry) bool { return e.key == key })
	}
	if d.byKey == nil {
		d.byKey = make(map[string]int, len(d.entries))
	}
	for i := len(d.byKey); i < len(d.entries); i++ {
		r.Step()
		d.byKey[d.entries[i].key] = i
	}
	if i, ok := d.byKey[key]; ok {
		return i
	}
	return -1
}

func (r *Run) openDraft(d *Draft) {
	if !isIterable(d.value) {
		return
	}
	entries := make([]entry, 0, 8)
	for key, item := range r.Entries(d.value) {
		r.build(1, entryBytes)
		entries = append(entries, entry{key.Text(), Draft{value: item}})
	}
	*d = Draft{entries: entries, opened: d.value.Kind()}
}

// Value returns what the draft now holds.
func (r *Run) Value(d *Draft) value.Value {
	if d.opened == value.KindNull {
		return d.value
	}
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	if d.opened == value.KindArray {
		items := r.newItems(len(d.entries))
		for i := range d.entries {
			if e := &d.entries[i]; !e.gone {
				items = append(items, r.Value(&e.Draft))
			}
		}
		return value.Array(items)
	}
	members := r.newMembers(len(d.entries))
	for i := range d.entries {
		if e := &d.entries[i]; !e.gone {
			members = append(members, value.Member{Key: e.key, Value: r.Value(&e.Draft)})
		}
	}
	r.spendEach(len(members), 4*stepWork)
	return value.Object(members)
}

// Child is [Run.Index] on a draft. The result is only for reading, until d changes.
func (r *Run) Child(d *Draft, key value.Value) (Draft, error) {
	var i int
	switch {
	case d.opened == value.KindObject && isString(key):
		i = r.find(d, r.str(key))
	case d.opened == value.KindArray && isNumber(key):
		if i = r.whole(key, math.Trunc); i < 0 {
			i += len(d.entries)
		}
	default:
		v, err := r.Index(r.Value(d), key)
		return Draft{value: v}, err
	}
	if i < 0 || i >= len(d.entries) {
		return Draft{}, nil
	}
	return d.entries[i].Draft, nil
}

// Get is getpath on a draft.
func (r *Run) Get(d *Draft, path Path) (value.Value, error) {
	at := *d
	for _, key := range path {
		r.Step()
		var err error
		if at, err = r.Child(&at, key); err != nil {
			return r.refusal(err.Error(), "getpath", r.Value(d), value.Array(r.Extend(path)))
		}
	}
	return r.Value(&at), nil
}

// Set is setpath on a draft.
func (r *Run) Set(d *Draft, path Path, x value.Value) error {
	err := r.edit(d, path, Draft{value: x})
	if err != nil {
		_, err = r.refusal(err.Error(), "setpath", r.Value(d), value.Array(r.Extend(path)), x)
	}
	return err
}

// AddTo is d + x on a draft.
func (r *Run) AddTo(d *Draft, x value.Value) error {
	if d.kind() != value.KindObject || !isObject(x) {
		sum, err := r.Add(r.Value(d), x)
		*d = Draft{value: sum}
		return err
	}
	for _, m := range r.members(x) {
		_ = r.editMember(d, m.Key, nil, Draft{value: m.Value}) // an object takes any key
	}
	return nil
}

// edit puts leaf at a path. If it fails, d holds the value that it held.
func (r *Run) edit(d *Draft, path Path, leaf Draft) error {
	if len(path) == 0 {
		*d = leaf
		return nil
	}
	r.Enter(walkTerms)
	defer r.Leave(walkTerms)
	key, kind := path[0], d.kind()
	switch {
	case isString(key):
		if kind != value.KindObject && kind != value.KindNull {
			return r.expected("an object", r.Value(d))
		}
		return r.editMember(d, r.str(key), path[1:], leaf)
	case !isNumber(key) && !isObject(key):
		if kind == value.KindArray {
			return r.badIndex(kind, key)
		}
		return r.badKey(key)
	case d.gone:
		return nil
	case kind != value.KindArray && kind != value.KindNull:
		return r.expected("an array", r.Value(d))
	case isNumber(key):
		return r.editItem(d, r.whole(key, math.Trunc), path[1:], leaf)
	}
	return r.editSlice(d, key, path[1:], leaf)
}

func (r *Run) editMember(d *Draft, key string, rest Path, leaf Draft) error {
	r.openDraft(d)
	if i := r.find(d, key); i >= 0 {
		return r.edit(&d.entries[i].Draft, rest, leaf)
	}
	if leaf.gone {
		return nil
	}
	r.build(1, entryBytes)
	entries := append(d.entries, entry{key: key})
	if err := r.edit(&entries[len(entries)-1].Draft, rest, leaf); err != nil {
		return err
	}
	d.entries, d.opened = entries, value.KindObject
	if d.byKey == nil {
		r.find(d, key) // index it now: a copy for reading would do so every time
	}
	return nil
}

func (r *Run) editItem(d *Draft, index int, rest Path, leaf Draft) error {
	const maxIndex = 1<<29 - 1
	r.openDraft(d)
	i := index
	if i < 0 {
		i += len(d.entries)
	}
	switch {
	case 0 <= i && i < len(d.entries):
		return r.edit(&d.entries[i].Draft, rest, leaf)
	case leaf.gone:
		return nil
	case i < 0:
		return fail("array index should not be negative: ", r.preview(integer(index)))
	case i > maxIndex:
		return fail("array index too large: ", r.preview(integer(index)))
	}
	added := i + 1 - len(d.entries)
	r.build(added, entryBytes)
	entries := append(d.entries, make([]entry, added)...)
	if err := r.edit(&entries[i].Draft, rest, leaf); err != nil {
		return err
	}
	d.entries, d.opened = entries, value.KindArray
	return nil
}

func (r *Run) editSlice(d *Draft, key value.Value, rest Path, leaf Draft) error {
	r.openDraft(d)
	from, to, err := r.sliceEnds(key)
	if err != nil {
		return err
	}
	i, j, err := r.bounds(value.KindArray, len(d.entries), from, to)
	if err != nil || i == j && leaf.gone {
		return err
	}
	r.build(len(d.entries), entryBytes)
	part := &Draft{entries: slices.Clone(d.entries[i:j]), opened: value.KindArray}
	switch err := r.edit(part, rest, leaf); {
	case err != nil:
		return err
	case part.gone:
		for ; i < j; i++ {
			d.entries[i].Draft = leaf
		}
	case part.kind() != value.KindArray:
		return r.expected("an array", r.Value(part))
	default:
		r.openDraft(part)
		d.entries = slices.Concat(d.entries[:i], part.entries, d.entries[j:])
		d.opened = value.KindArray
	}
	return nil
}
