package toolchain

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// Weights say what a binary is made of.
type Weights struct {
	// Size is that of the stripped binary.
	Size     int64
	Packages map[string]*Package
}

// A Package is one that a binary links.
type Package struct {
	ImportPath string
	Imports    []string
	// Module is empty for the standard library.
	Module struct{ Path, Version string }
	// Bytes is the size of its symbols, and their share of the table for stack traces.
	Bytes int64
}

// Weigh builds the package for Linux, with and without its symbols. It ignores b.Output.
func (b Build) Weigh(ctx context.Context) (*Weights, error) {
	scratch, err := os.MkdirTemp("", "hikyakuc-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.Abs(scratch); err != nil {
		return nil, err
	}
	b.Platform.OS, b.Output = "linux", filepath.Join(scratch, "stripped")
	if err := b.Run(ctx); err != nil {
		return nil, err
	}
	info, err := os.Stat(b.Output)
	if err != nil {
		return nil, err
	}
	w, named := &Weights{Size: info.Size()}, filepath.Join(scratch, "named")
	if w.Packages, err = b.list(ctx); err != nil {
		return nil, err
	}
	if err := b.command(ctx, nil, "build", "-ldflags=-w", "-o", named); err != nil {
		return nil, err
	}
	return w, w.addSymbols(named)
}

func (b Build) list(ctx context.Context) (map[string]*Package, error) {
	var out bytes.Buffer
	if err := b.command(ctx, &out, "list", "-deps", "-json=ImportPath,Imports,Module"); err != nil {
		return nil, err
	}
	packages := map[string]*Package{}
	for list := json.NewDecoder(&out); list.More(); {
		pkg := new(Package)
		if err := list.Decode(pkg); err != nil {
			return nil, err
		}
		packages[pkg.ImportPath] = pkg
	}
	return packages, nil
}

func (w *Weights) addSymbols(path string) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// The table has about as much to say of each byte of code.
	text, traces := file.Section(".text"), file.Section(".gopclntab")
	symbols, err := file.Symbols()
	for _, s := range symbols {
		if int(s.Section) >= len(file.Sections) || file.Sections[s.Section].Type == elf.SHT_NOBITS || file.Sections[s.Section] == traces {
			continue
		}
		// A name is its package's path, whose last element has its dots escaped, and then a dot.
		name, _, _ := strings.Cut(s.Name, "[")
		slash := strings.LastIndexByte(name, '/') + 1
		last, _, _ := strings.Cut(name[slash:], ".")
		if pkg := w.Packages[name[:slash]+strings.ReplaceAll(last, "%2e", ".")]; pkg != nil {
			pkg.Bytes += int64(s.Size)
			if file.Sections[s.Section] == text {
				pkg.Bytes += int64(s.Size * traces.Size / text.Size)
			}
		}
	}
	return err
}
