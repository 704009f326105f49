package spec

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxSpecBytes = 4 << 20

// Load reads the spec made of paths: files, folders, or "-" for stdin. Its
// error is for a path that cannot be read; faults in the text go to diags. The
// spec is nil if the text is not YAML.
func Load(paths []string, stdin io.Reader, types Types, diags *diag.List) (*Spec, error) {
	names, err := Expand(paths)
	if err != nil {
		return nil, err
	}
	s := &Spec{byField: map[any]*Origin{}}
	left := maxSpecBytes
	for i, name := range names {
		text, err := read(name, stdin, left)
		if err != nil {
			return nil, err
		}
		if left -= len(text); name == "-" {
			name = "stdin"
		}
		text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(value.TrimBOM(text))
		s.Files = append(s.Files, diag.NewFile(name, text, i))
	}

	p := parser{diags: diags}
	var documents []*node
	for _, f := range s.Files {
		if p.checkEncoding(f) {
			documents = append(documents, p.parse(f)...)
		}
	}
	if p.failed {
		return nil, nil
	}
	root := &Origin{Field: &s.Spec, node: join(documents, diags)}
	root.At, root.KeyAt = root.node.at, root.node.at
	plugins := root.node.get("plugins")
	(&decoder{spec: s, types: types, diags: diags, hasPlugins: plugins != nil && len(plugins.items) > 0}).object(root, reflect.ValueOf(&s.Spec).Elem())
	return s, nil
}

// Expand returns the files that paths name, each once. A folder means its own
// YAML files, but for tests and hidden ones.
func Expand(paths []string) ([]string, error) {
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
			ext := filepath.Ext(e.Name())
			if (ext == ".yaml" || ext == ".yml") && !e.IsDir() && e.Name()[0] != '.' && !strings.HasSuffix(e.Name(), ".test"+ext) {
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

func read(name string, stdin io.Reader, limit int) (string, error) {
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer f.Close()
		stdin = f
	}
	data, err := io.ReadAll(io.LimitReader(stdin, int64(limit)+1))
	if len(data) > limit {
		err = errors.New(name + " takes the spec past its limit of 4MiB")
	}
	return string(data), err
}

func (p *parser) checkEncoding(f *diag.File) bool {
	if strings.HasPrefix(f.Text, "\xff\xfe") || strings.HasPrefix(f.Text, "\xfe\xff") || strings.IndexByte(f.Text[:min(2, len(f.Text))], 0) >= 0 {
		*f = *diag.NewFile(f.Name, "", f.Order)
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
		diags.Errorf(next.key.at, "%s is already set at %v", name, first.key.at).Helpf("only lists and secrets can be spread over several files")
	}
	return &joined
}
