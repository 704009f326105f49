package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/schemaset"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/transform/validate"
)

const (
	inlineSchemaName = "inline-schema"
	maxFileBytes     = 4 << 20
)

// inlineSchema returns the documents of a schema written in the spec, itself first.
// Files that it refers to are looked up as [schemaFromFile] does.
func inlineSchema(schemaJSON []byte, specDir string) ([]validate.Document, error) {
	text, err := yamljson.Text(schemaJSON, ".json")
	if err != nil {
		return nil, err
	}
	return gather(validate.Document{URL: inlineSchemaName, JSON: text}, specDir, ".")
}

// schemaFromFile returns the documents of the schema in a JSON or YAML file, itself first.
// It looks beside the spec, then in the working directory.
func schemaFromFile(path, specDir string) ([]validate.Document, error) {
	text, found, err := read(path, []string{specDir, "."})
	if err != nil {
		return nil, err
	}
	root := url.URL{Path: "/" + filepath.Base(found)}
	return gather(validate.Document{URL: root.EscapedPath()[1:], JSON: text}, filepath.Dir(found))
}

// gather returns the documents of a JSON Schema, to be built into a relay. It follows $ref from file to file
// and never to the network, and proves that the schema compiles. The documents are the same on every
// machine. Errors are one line, with no position in the spec.
func gather(root validate.Document, dirs ...string) ([]validate.Document, error) {
	documents := []validate.Document{root}
	_, err := schemaset.Compile(root.URL, func(name string) (string, error) {
		if name == root.URL {
			return root.JSON, nil
		}
		u, err := url.Parse(name)
		if err != nil || u.Host != "" || u.Scheme != "" && u.Scheme != "file" {
			return "", fmt.Errorf("$ref %s is not a file, and schemas are never fetched (a relative $ref follows $id, if there is one)", name)
		}
		text, _, err := read(filepath.FromSlash(u.Path), dirs)
		if err != nil {
			return "", fmt.Errorf("$ref: %w", err)
		}
		documents = append(documents, validate.Document{URL: name, JSON: text})
		return text, nil
	})
	if err != nil {
		return nil, err
	}
	// The library meets references in the order of its maps.
	slices.SortFunc(documents[1:], func(a, b validate.Document) int { return strings.Compare(a.URL, b.URL) })
	return documents, nil
}

// read returns the JSON of the file at path in the first of dirs that has it.
func read(path string, dirs []string) (text, found string, err error) {
	data, found, err := findFile(path, dirs...)
	if err != nil {
		return "", "", err
	}
	if text, err = yamljson.Text(data, filepath.Ext(path)); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, found, err
}

// findFile reads a file that is to be built into a relay, from the first of dirs that has it.
func findFile(path string, dirs ...string) (data []byte, found string, err error) {
	for _, dir := range dirs {
		found = path
		if !filepath.IsAbs(path) {
			found = filepath.Join(dir, path)
		}
		if data, err = readFile(found); err == nil {
			return data, found, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, "", fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil, "", fmt.Errorf("%s: no such file", path)
}

func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > maxFileBytes:
		return nil, errors.New("larger than the limit of 4MiB")
	}
	return os.ReadFile(path)
}
