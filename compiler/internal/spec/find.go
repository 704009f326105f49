package spec

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
)

// Find returns the specs below a folder, in the order of their paths. Like Go's own
// pattern, it passes over vendor, testdata, and folders that start with a dot or an underscore.
func Find(root string) (specs []string, err error) {
	err = filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && path != root && (strings.ContainsAny(e.Name()[:1], "._") || slices.Contains([]string{"vendor", "testdata", "node_modules"}, e.Name())):
			return fs.SkipDir
		case mayBeSpec(e) && IsSpec(path):
			specs = append(specs, path)
		}
		return nil
	})
	return specs, err
}

func mayBeSpec(e fs.DirEntry) bool {
	ext := filepath.Ext(e.Name())
	return (ext == ".yaml" || ext == ".yml") && !e.IsDir() && e.Name()[0] != '.' && !strings.HasSuffix(e.Name(), ".test"+ext)
}

// isMainFile reports whether a file has the name that a spec has by default.
func isMainFile(path string) bool {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) == "hikyaku"
}

var (
	mentionsRoutes = regexp.MustCompile(`\b(include|routes)["']?\s*:`)
	ofAnotherTool  = regexp.MustCompile(`(?m)^(services|stages|apiVersion):`)
	looksLikeSpec  = regexp.MustCompile(`(?m)^routes:(?s:.*)^sources:|^sources:(?s:.*)^routes:|hikyaku\.ya?ml|^include:\s*(\[|-)\s*["']?[\w./-]+\.ya?ml`)
)

// IsSpec reports whether a YAML file is a whole spec, as opposed to a shared part of one or another tool's file.
// That is so if it has the default name, or with what it includes has a name, sources and routes.
func IsSpec(path string) bool {
	if isMainFile(path) {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	in := includer{parser: parser{diags: new(diag.List)}, files: new(fileSet), seen: map[string]bool{}}
	f, err := in.files.read(path)
	if err != nil || !mentionsRoutes.MatchString(f.Text) {
		return false
	}
	tree := in.resolve([]*diag.File{f})
	if tree == nil { // a broken spec must be reported, not passed over
		return looksLikeSpec.MatchString(f.Text) && !ofAnotherTool.MatchString(f.Text)
	}
	return tree.get("name") != nil && tree.get("sources") != nil && tree.get("routes") != nil
}
