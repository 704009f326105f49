package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// applyPresets returns root with each key use replaced by the keys of its presets, and without the presets.
func applyPresets(root *node, diags *diag.List) *node {
	p := presets{declared: root.get("presets"), diags: diags}
	if p.declared == nil {
		p.declared = &node{kind: mapping}
	}
	p.check()
	root = root.without("presets")
	for i, e := range root.entries {
		if !slices.Contains([]string{"sources", "destinations", "routes"}, e.key.text) {
			continue
		}
		list := *e.value
		list.items = slices.Clone(list.items)
		for j, item := range list.items {
			list.items[j] = p.apply(item)
		}
		root.entries[i].value = &list
	}
	return root
}

type presets struct {
	declared *node
	diags    *diag.List
	size     int // of all uses so far
}

func (p *presets) check() {
	if p.declared.kind != mapping {
		p.diags.Errorf(p.declared.at, "presets must be %v, not %v", mapping, p.declared.kind).Helpf("write each as NAME: {KEY: VALUE}")
	}
	for _, e := range p.declared.entries {
		if e.value.kind != mapping {
			p.diags.Errorf(e.key.at, "preset %q must be %v of keys, not %v", e.key.text, mapping, e.value.kind)
		}
		if use := e.value.get("use"); use != nil {
			p.diags.Errorf(use.at, "a preset cannot use another").Helpf("list both where this one is used")
		}
	}
}

// apply returns a source, a destination or a route laid over the presets that it uses.
func (p *presets) apply(item *node) *node {
	use := item.get("use")
	item = item.without("use")
	if use == nil {
		return item
	}
	if use.kind != sequence || slices.ContainsFunc(use.items, func(name *node) bool { return name.kind != scalarNode }) {
		p.diags.Errorf(use.at, "use must be %v of the names of presets", sequence).Helpf("write [%s]", cmp.Or(use.text, "NAME"))
		return item
	}
	base := &node{kind: mapping}
	for _, name := range use.items {
		if preset := p.find(name); preset != nil {
			base = overlay(base, preset)
		}
	}
	// The item's own keys come first, so that a fault of the whole is reported where it stands.
	merged := overlay(base, item)
	own := func(e entry) bool {
		return slices.ContainsFunc(item.entries, func(mine entry) bool { return mine.key == e.key })
	}
	inherited := slices.DeleteFunc(slices.Clone(merged.entries), own)
	merged.entries = append(slices.DeleteFunc(merged.entries, func(e entry) bool { return !own(e) }), inherited...)
	return merged
}

// find returns a copy of a preset whose positions say where it is used, or nil.
func (p *presets) find(name *node) *node {
	preset := p.declared.get(name.text)
	if preset == nil {
		var names []string
		for _, e := range p.declared.entries {
			names = append(names, e.key.text)
		}
		if !slices.Contains(names, name.text) {
			p.diags.Errorf(name.at, "unknown preset %q", name.text).Help = diag.DidYouMean(name.text, names)
		}
		return nil
	}
	if p.size > maxSize || preset.kind != mapping {
		return nil
	}
	files := map[*diag.File]*diag.File{}
	used := preset.without("use").moved(func(n *node) *diag.File {
		if files[n.at.File] == nil {
			files[n.at.File] = n.at.File.Via(fmt.Sprintf("preset %q is used at", name.text), name.at)
		}
		p.size += nodeBytes + len(n.text)
		return files[n.at.File]
	})
	if p.size > maxSize {
		p.diags.Errorf(name.at, "the spec is over the limit of 16MiB once its presets are applied")
	}
	return used
}

// without returns a copy of n that lacks a key.
func (n *node) without(key string) *node {
	rest := *n
	rest.entries = slices.DeleteFunc(slices.Clone(n.entries), func(e entry) bool { return e.key.text == key })
	return &rest
}

// moved returns a deep copy of n, each node in the file that to gives for it.
func (n *node) moved(to func(*node) *diag.File) *node {
	c := *n
	c.at.File, c.items, c.entries = to(n), nil, nil
	for _, item := range n.items {
		c.items = append(c.items, item.moved(to))
	}
	for _, e := range n.entries {
		c.entries = append(c.entries, entry{e.key.moved(to), e.value.moved(to)})
	}
	return &c
}
