package spec

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// A spec's size is the length of its text and nodeBytes for each value, with
// aliases expanded. All later work is in proportion to that.
const (
	nodeBytes    = 8
	maxSize      = 16 << 20
	maxExpansion = 20        // times the length of the files
	freeSize     = 128 << 10 // on top of that
)

type kind uint8

const (
	null kind = iota
	scalarNode
	sequence
	mapping
)

func (k kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// A node is a YAML value with aliases and merges resolved, and no duplicate key.
type node struct {
	kind    kind
	at      diag.Pos
	text    string
	tag     string
	style   yaml.Style
	items   []*node
	entries []entry
	size    int  // in bytes, with aliases expanded
	removes bool // it is a null that was laid over a value
	isFile  bool // its text is that of its file, as it is
}

type entry struct{ key, value *node }

func (n *node) get(key string) *node {
	for _, e := range n.entries {
		if e.key.text == key && e.value.kind != null {
			return e.value
		}
	}
	return nil
}

// A parser turns files into nodes.
type parser struct {
	diags  *diag.List
	failed bool
	total  int // the size of the documents so far
	length int // of the files so far

	file     *diag.File
	places   places
	anchored map[*yaml.Node]*node // nil while the node is being converted
}

func (p *parser) fatalf(at diag.Pos, format string, args ...any) *diag.Diagnostic {
	p.failed = true
	return p.diags.Errorf(at, format, args...)
}

// parse returns the documents of f that are not empty.
func (p *parser) parse(f *diag.File) (documents []*node) {
	p.file, p.places, p.anchored = f, newPlaces(f.Text), map[*yaml.Node]*node{}
	p.length += len(f.Text)
	loader, err := yaml.NewLoader(strings.NewReader(f.Text))
	for err == nil {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil {
			break
		}
		n := p.convert(&doc)
		switch p.total += n.size; {
		case p.total > maxSize:
			p.fatalf(n.at, "the spec is over the limit of 16MiB once its aliases are expanded")
			return nil
		case p.total > freeSize+maxExpansion*p.length:
			p.fatalf(n.at, "aliases expand the spec past the limit of 128KiB and 20 times its length").
				Helpf("nest fewer aliases, or name the shared part once, as a destination or a route of its own")
			return nil
		case n.kind == mapping:
			documents = append(documents, n)
		case n.kind != null:
			p.fatalf(n.at, "a spec must be a mapping of keys such as version, name and sources, not %v", n.kind)
			return nil
		}
	}
	if !errors.Is(err, io.EOF) {
		p.syntaxError(err)
	} else if len(documents) == 0 {
		p.fatalf(diag.Pos{File: f}, "the file is empty")
	}
	return documents
}

func (p *parser) syntaxError(err error) {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		p.fatalf(diag.Pos{File: p.file}, "invalid YAML: %v", err)
		return
	}
	at := p.pos(e.Mark.Line, e.Mark.Column)
	d := p.fatalf(at, "invalid YAML: %s", e.Message)
	start := strings.LastIndexByte(p.file.Text[:at.From], '\n') + 1
	line, _, _ := strings.Cut(p.file.Text[start:], "\n")
	afterColon := strings.LastIndex(p.file.Text[:start], ":\u00a0") // the parser stumbles only on a later line
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
	switch {
	case strings.Contains(indent, "\t"):
		d.Helpf("indent with spaces, not tabs")
	case strings.Contains(line, "\u00a0"):
		d.Helpf("this line has a no-break space (U+00A0); use plain spaces")
	case afterColon >= 0:
		d.Helpf("the colon at %v has a no-break space (U+00A0) after it; use plain spaces", diag.Pos{File: p.file, From: afterColon})
	case strings.Contains(line, "{{") || strings.Contains(e.Message, "mapping values"):
		d.Helpf("quote a value that starts with { or holds \": \", and check the indentation")
	case strings.Contains(e.Message, "cannot start any token"):
		d.Helpf("remove the character, or quote the value that starts with it")
	case e.ContextMsg != "":
		d.Helpf("%s that starts at %v", e.ContextMsg, p.pos(e.ContextMark.Line, e.ContextMark.Column))
	}
}

func (p *parser) pos(line, column int) diag.Pos {
	from := p.places.offset(line, column)
	return diag.Pos{File: p.file, From: from, To: from + 1}
}

func (p *parser) convert(y *yaml.Node) *node {
	n := &node{at: p.pos(y.Line, y.Column), size: nodeBytes}
	switch y.Kind {
	case yaml.DocumentNode:
		if len(y.Content) > 0 {
			return p.convert(y.Content[0])
		}
	case yaml.AliasNode:
		if target, seen := p.anchored[y.Alias]; !seen {
			return p.convert(y.Alias)
		} else if target != nil {
			return target
		}
		p.fatalf(n.at, "alias *%s is inside the value that it stands for", y.Value)
	default:
		if y.Anchor != "" {
			p.anchored[y] = nil
			defer func() { p.anchored[y] = n }()
		}
		p.fill(n, y)
	}
	return n
}

var coreTags = []string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge"}

func (p *parser) fill(n *node, y *yaml.Node) {
	// The lone tag "!" is refused too: YAML would drop it from "! has(x)" and invert the condition.
	if n.tag = y.ShortTag(); !slices.Contains(coreTags, n.tag) || y.Kind == yaml.ScalarNode && hasLoneTag(p.file.Text, n.at.From) {
		p.diags.Errorf(n.at, "YAML reads the ! as a tag, not as text").Helpf("quote a value that starts with !")
		n.tag = reported
	}
	switch y.Kind {
	case yaml.SequenceNode:
		n.kind = sequence
		for _, item := range y.Content {
			n.items = append(n.items, n.count(p.convert(item)))
		}
	case yaml.MappingNode:
		n.kind = mapping
		p.fillMapping(n, y)
	default:
		n.text, n.style = y.Value, y.Style
		if n.tag != "!!null" {
			n.kind = scalarNode
		}
		n.size += len(n.text)
		n.at.From = skipProperties(p.file.Text, n.at.From)
		_, last := utf8.DecodeLastRuneInString(n.text)
		n.at.To = n.offset(len(n.text)-last) + last
		if n.quoted() {
			n.at.To++
		}
	}
}

func (n *node) count(child *node) *node {
	n.size = min(n.size+child.size, maxSize+1)
	return child
}

func (p *parser) fillMapping(n *node, y *yaml.Node) {
	seen := map[string]*node{}
	var merged []*node
	for i := 0; i < len(y.Content); i += 2 {
		key, value := n.count(p.convert(y.Content[i])), n.count(p.convert(y.Content[i+1]))
		switch first := seen[key.text]; {
		case key.kind == mapping || key.kind == sequence:
			p.diags.Errorf(n.at, "YAML reads this as a mapping, not as text").Helpf(`quote a value that starts with {{, as in "{{env.NAME}}"`)
			n.tag = reported
		case key.tag == "!!merge" && value.kind == sequence:
			merged = append(merged, value.items...)
		case key.tag == "!!merge":
			merged = append(merged, value)
		case first != nil:
			p.diags.Errorf(key.at, "key %q is repeated; it is first set at %v", key.text, first.at)
		default:
			seen[key.text], n.entries = key, append(n.entries, entry{key, value})
		}
	}
	for _, from := range merged {
		if from.kind != mapping {
			p.diags.Errorf(from.at, "<< needs a mapping to merge, not %v", from.kind)
		}
		for _, e := range from.entries {
			if seen[e.key.text] == nil && n.size <= maxSize {
				seen[e.key.text], n.entries = e.key, append(n.entries, e)
			}
		}
	}
}

// reported is the tag of a node whose fault needs no second message.
const reported = "reported"
