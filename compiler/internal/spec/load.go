package spec

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// Load reads the spec made of paths: files, folders, or "-" for stdin. Its
// error is for a path that cannot be read; faults in the text go to diags. The
// spec is nil if the text is not YAML, or a file that it includes cannot be read.
func Load(paths []string, stdin io.Reader, types Types, diags *diag.List) (*Spec, error) {
	s := &Spec{byField: map[any]*Origin{}}
	tree, err := s.readTree(paths, stdin, diags)
	if tree == nil {
		return nil, err
	}
	root := &Origin{Field: &s.Spec, node: applyPresets(tree, diags).pruned()}
	root.At, root.KeyAt = root.node.at, root.node.at
	plugins := root.node.get("plugins")
	(&decoder{spec: s, types: types, diags: diags, hasPlugins: plugins != nil && len(plugins.items) > 0}).object(root, reflect.ValueOf(&s.Spec).Elem())
	return s, nil
}

// readTree returns the one mapping that paths and their includes make, or nil.
func (s *Spec) readTree(paths []string, stdin io.Reader, diags *diag.List) (*node, error) {
	names, err := expandPaths(paths)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		f, err := s.files.open(name, stdin)
		if err != nil {
			return nil, err
		}
		s.Files = append(s.Files, f)
	}
	in := includer{parser: parser{diags: diags}, files: &s.files, seen: map[string]bool{}}
	tree := in.resolve(s.Files)
	if i := slices.IndexFunc(s.Files, in.isIncluded); i >= 0 && isMainFile(s.Files[i].Name) && !slices.Contains(paths, s.Files[i].Name) {
		return nil, fmt.Errorf("another file of its folder includes %s, so the folder holds several specs; name one file", s.Files[i].Name)
	}
	s.Files = slices.DeleteFunc(s.Files, in.isIncluded)
	return tree, nil
}

// expandPaths returns the files that paths name, each once. A folder means its own
// YAML files, but for tests and hidden ones.
func expandPaths(paths []string) ([]string, error) {
	var names []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			names = append(names, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		before := len(names)
		for _, e := range entries {
			if mayBeSpec(e) {
				names = append(names, filepath.Join(path, e.Name()))
			}
		}
		if len(names) == before {
			return nil, fmt.Errorf("%s holds no .yaml or .yml spec", path)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[filepath.Clean(name)]
		seen[filepath.Clean(name)] = true
		return repeated
	}), nil
}

func (p *parser) checkEncoding(f *diag.File) bool {
	if strings.HasPrefix(f.Text, "\xff\xfe") || strings.HasPrefix(f.Text, "\xfe\xff") || strings.IndexByte(f.Text[:min(2, len(f.Text))], 0) >= 0 {
		f.Text = ""
		p.fatalf(diag.Pos{File: f}, "the file is UTF-16").Helpf("save it as UTF-8")
		return false
	}
	for i, r := range f.Text {
		at := diag.Pos{File: f, From: i, To: i + 1}
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(f.Text[i:], "\ufffd"):
			p.fatalf(at, "the file is not UTF-8: byte 0x%02X", f.Text[i]).Helpf("save it as UTF-8")
			return false
		case r < ' ' && r != '\n' && r != '\t' || 0x7f <= r && r < 0xa0 && r != 0x85:
			p.fatalf(at, "control character %U", r).Helpf("remove it, or write it as an escape in double quotes")
			return false
		}
	}
	return true
}

// join makes one mapping of the documents of all files.
func join(documents []*node, diags *diag.List) *node {
	root := &node{kind: mapping, at: documents[0].at}
	index := map[string]int{}
	for _, doc := range documents {
		for _, e := range doc.entries {
			switch i, seen := index[e.key.text]; {
			case e.key.text == "include": // its files have been read
			case !seen:
				index[e.key.text], root.entries = len(root.entries), append(root.entries, e)
			case root.entries[i].value.kind == null:
				root.entries[i] = e
			case e.value.kind != null:
				root.entries[i].value = joinSection(root.entries[i], e, diags)
			}
		}
	}
	return root
}

func joinSection(first, next entry, diags *diag.List) *node {
	joined, name := *first.value, next.key.text
	both := func(k kind) bool { return joined.kind == k && next.value.kind == k }
	switch {
	case both(sequence):
		joined.items = slices.Concat(joined.items, next.value.items)
	case both(mapping) && name == "presets":
		for _, e := range next.value.entries {
			if known := joined.get(e.key.text); known != nil {
				diags.Errorf(e.key.at, "preset %q is already declared at %v", e.key.text, known.at)
			}
		}
		joined.entries = slices.Concat(joined.entries, next.value.entries)
	case both(mapping) && name == "secrets":
		for _, e := range next.value.entries {
			if known := joined.get(e.key.text); known == nil {
				joined.entries = append(slices.Clip(joined.entries), e)
			} else if known.text != e.value.text {
				diags.Errorf(e.value.at, "secret %q has another reference at %v", e.key.text, known.at).HideSource = true
			}
		}
	case both(scalarNode):
		if joined.text != next.value.text {
			diags.Errorf(next.value.at, "%s is %q here and %q at %v", name, next.value.text, joined.text, joined.at)
		}
	default:
		diags.Errorf(next.key.at, "%s is already set at %v", name, first.key.at).Helpf("only lists, secrets and presets can be spread over several files")
	}
	return &joined
}
