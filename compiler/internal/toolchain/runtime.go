package toolchain

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc"
)

// Files maps slash-separated paths to contents.
type Files map[string][]byte

// runtimeFiles returns the module that relays are built in, without its tests and
// their helpers. The caller must not change it.
var runtimeFiles = sync.OnceValue(func() Files {
	files := Files{}
	_ = fs.WalkDir(hikyakuc.Source, ".", func(path string, d fs.DirEntry, _ error) error { // an embed.FS cannot fail
		if d.IsDir() && (d.Name() == "testdata" || d.Name() == "testkit" || d.Name() == "drivertest") {
			return fs.SkipDir
		}
		if !d.IsDir() && !strings.HasSuffix(path, "_test.go") {
			files[path], _ = hikyakuc.Source.ReadFile(path)
		}
		return nil
	})
	return files
})

// hash identifies the files by their paths and contents.
func (files Files) hash() string {
	h := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(h, "%s %d\n%s", path, len(files[path]), files[path])
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12])
}

// Write puts the files below dir.
func (files Files) Write(dir string) error {
	for path, data := range files {
		path = filepath.Join(dir, filepath.FromSlash(path))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// CacheDir returns a folder of the compiler's cache, which is safe to delete.
func CacheDir(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to cache in: %w", err)
	}
	dir := filepath.Join(cache, "hikyakuc", name)
	return dir, os.MkdirAll(dir, 0o755)
}

// unpack returns a folder that holds [runtimeFiles], writing it on first use.
func unpack() (string, error) {
	cache, err := CacheDir("runtime")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, runtimeFiles().hash())
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	// It appears whole or not at all, so builds can run side by side.
	scratch, err := os.MkdirTemp(cache, "unpacking-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := runtimeFiles().Write(scratch); err != nil {
		return "", err
	}
	if err := os.Rename(scratch, dir); err != nil {
		if _, lost := os.Stat(dir); lost != nil {
			return "", err
		}
	}
	return dir, nil
}
