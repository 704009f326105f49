package spec

import (
	"errors"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// An includer reads files with all that they include.
type includer struct {
	parser
	files *fileSet
	seen  map[string]bool // the files that are included, by identity
	open  []*diag.File    // the files being read, the outermost first
	// layers are the included files. Each comes after those that it includes.
	layers []*node
	// exhausted says that a limit has been reported, which every later file would be past too.
	exhausted bool
}

// resolve returns the files as one mapping, laid over all that they include, or nil if any is not YAML.
func (in *includer) resolve(files []*diag.File) *node {
	documents := map[*diag.File][]*node{}
	for _, f := range files {
		if !in.isIncluded(f) {
			documents[f] = in.read(f)
		}
	}
	if in.failed {
		return nil
	}
	var own []*node
	for _, f := range files {
		if !in.isIncluded(f) {
			own = append(own, documents[f]...)
		}
	}
	layers := append(in.layers, join(own, in.diags))
	tree := layers[0]
	for _, layer := range layers[1:] {
		tree = overlay(tree, layer)
	}
	return tree
}

func (in *includer) isIncluded(f *diag.File) bool {
	return len(in.seen) > 0 && in.seen[identity(f.Name)]
}

// read returns the documents of f, once it has added what they include to the layers.
func (in *includer) read(f *diag.File) []*node {
	if !in.checkEncoding(f) {
		return nil
	}
	documents := in.parse(f)
	in.open = append(in.open, f)
	for _, doc := range documents {
		for _, name := range in.namesIn(doc.get("include")) {
			in.include(name)
		}
	}
	in.open = in.open[:len(in.open)-1]
	return documents
}

func (in *includer) namesIn(list *node) []*node {
	switch {
	case list == nil:
		return nil
	case list.kind == scalarNode:
		in.fatalf(list.at, "include must be %v, not %v", sequence, list.kind).Helpf("write [%s]", list.text)
	case list.kind != sequence:
		in.fatalf(list.at, "include must be %v of files, not %v", sequence, list.kind)
	}
	return list.items
}

func (in *includer) include(name *node) {
	switch {
	case in.exhausted:
		return
	case name.kind != scalarNode || name.text == "":
		in.fatalf(name.at, "an item of include must be the path of a file")
		return
	case strings.Contains(name.text, "{{"):
		in.fatalf(name.at, "include cannot come from a reference").Helpf("it decides what is compiled; write a spec for each variant, and have that include the rest")
		return
	}
	path := Beside(name.at.File, name.text)
	id := identity(path)
	if i := slices.IndexFunc(in.open, func(f *diag.File) bool { return identity(f.Name) == id }); i >= 0 {
		in.fatalf(name.at, "%s includes itself", in.open[i].Name)
		return
	}
	if in.seen[id] {
		return
	}
	in.seen[id] = true
	f, err := in.files.follow(path)
	if err != nil {
		in.exhausted = errors.Is(err, errTooLarge) || errors.Is(err, errTooMany)
		d := in.fatalf(name.at, "include: %v", err)
		if strings.ContainsAny(name.text, `*\`) || strings.Contains(name.text, "://") {
			d.Helpf("list each file by its path, with / between folders; wildcards and URLs are not read")
		}
		return
	}
	if documents := in.read(f.Via("included from", name.at)); len(documents) > 0 {
		in.layers = append(in.layers, join(documents, in.diags))
	}
}

// overlay returns base with over laid on it, and changes neither. Mappings merge key by key, and
// lists of named items by name. Anything else is replaced.
func overlay(base, over *node) *node {
	switch {
	case base.kind == mapping && over.kind == mapping:
		return overlayKeys(base, over)
	case hasNamedItems(base) && hasNamedItems(over):
		return overlayItems(base, over)
	}
	return over
}

// overlayKeys takes null to remove a key, and a key with nothing after its colon to say nothing.
func overlayKeys(base, over *node) *node {
	merged := *over
	merged.entries = slices.Clone(base.entries)
	for _, e := range over.entries {
		switch i := slices.IndexFunc(merged.entries, func(known entry) bool { return known.key.text == e.key.text }); {
		case i < 0:
			merged.entries = append(merged.entries, e)
		case e.value.kind != null:
			merged.entries[i] = entry{e.key, overlay(merged.entries[i].value, e.value)}
		case e.value.text != "":
			merged.entries[i] = entry{e.key, &node{at: e.value.at, text: e.value.text, removes: true}}
		}
	}
	return &merged
}

func hasNamedItems(n *node) bool {
	return len(n.items) > 0 && !slices.ContainsFunc(n.items, func(item *node) bool { return item.get("name") == nil })
}

func overlayItems(base, over *node) *node {
	merged, index := *over, map[string]int{}
	merged.items = slices.Clone(base.items)
	for i, item := range base.items {
		index[item.get("name").text] = i
	}
	for _, item := range over.items {
		name := item.get("name").text
		if i, ok := index[name]; ok {
			merged.items[i] = overlay(merged.items[i], item)
			delete(index, name) // a second of that name is a mistake, which the checker must see
		} else {
			merged.items = append(merged.items, item)
		}
	}
	return &merged
}

// pruned returns n without the keys that null has removed. Until then, those also remove the keys of presets.
func (n *node) pruned() *node {
	if n.kind == scalarNode {
		return n
	}
	c := *n
	c.items, c.entries = nil, nil
	for _, item := range n.items {
		c.items = append(c.items, item.pruned())
	}
	for _, e := range n.entries {
		if !e.value.removes {
			c.entries = append(c.entries, entry{e.key, e.value.pruned()})
		}
	}
	return &c
}
