// Package notices gathers the licence texts of what a Go program links.
package notices

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ListArguments are those of the go command whose output [Of] reads.
var ListArguments = []string{"list", "-deps", "-json=ImportPath,Dir,Root,Standard,Module"}

// licencesFolder is where the REUSE specification keeps a module's licences.
const licencesFolder = "LICENSES"

var (
	noticeName = regexp.MustCompile(`(?i)^(licen[cs]es?|copying|copyright|notice|patents|unlicense)([-_.].*)?$`)
	// notText matches the names of code and pictures, such as license.go.
	notText = regexp.MustCompile(`(?i)\.(go|sh|py|proto|json|ya?ml|png|svg)$`)
)

type listed struct {
	ImportPath, Dir, Root string
	Standard              bool
	Module                struct {
		Path, Version string
		Main          bool
	}
}

// Of returns one text with the notices of the listed packages, from their own folders up to
// their modules'. It leaves out the main module and the one named. A text that several have stands once.
func Of(listing io.Reader, without string) ([]byte, error) {
	holders := map[string][]string{}
	modules := map[string]bool{}
	seen := map[string]bool{}
	for list := json.NewDecoder(listing); list.More(); {
		var p listed
		if err := list.Decode(&p); err != nil {
			return nil, err
		}
		name, dir, depth := p.Module.Path+" "+p.Module.Version, p.Dir, strings.Count(strings.TrimPrefix(p.ImportPath, p.Module.Path), "/")
		if p.Standard {
			name, dir, depth = "Go and its standard library", p.Root, 0
		} else if p.Module.Main || p.Module.Path == without || p.Module.Path == "" {
			continue
		}
		for ; depth >= 0 && !seen[dir]; depth, dir = depth-1, filepath.Dir(dir) {
			seen[dir] = true
			texts, err := textsIn(dir)
			if err != nil {
				return nil, err
			}
			for _, text := range texts {
				holders[text] = append(holders[text], name)
			}
			modules[name] = modules[name] || len(texts) > 0
		}
	}
	return write(holders, modules), nil
}

// textsIn returns the notices in dir, and in its folder LICENSES.
func textsIn(dir string) (texts []string, _ error) {
	files, err := os.ReadDir(dir)
	for _, f := range files {
		var more []string
		switch path := filepath.Join(dir, f.Name()); {
		case f.IsDir() && f.Name() == licencesFolder:
			more, err = textsIn(path)
		case f.IsDir(), notText.MatchString(f.Name()):
		case noticeName.MatchString(f.Name()), filepath.Base(dir) == licencesFolder:
			var text []byte
			text, err = os.ReadFile(path)
			more = []string{strings.TrimSpace(string(text))}
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	return texts, err
}

func write(holders map[string][]string, modules map[string]bool) []byte {
	var sections []string
	rule := strings.Repeat("=", 79)
	section := func(names []string, text string) {
		slices.Sort(names)
		sections = append(sections, fmt.Sprintf("\n%s\n%s\n%[1]s\n\n%[3]s\n", rule, strings.Join(slices.Compact(names), "\n"), text))
	}
	for text, names := range holders {
		section(names, text)
	}
	maps.DeleteFunc(modules, func(_ string, hasText bool) bool { return hasText })
	if len(modules) > 0 {
		section(slices.Collect(maps.Keys(modules)), "No licence file was found beside this code.")
	}
	slices.Sort(sections)
	return []byte("This program contains the work of others, under these terms.\n" + strings.Join(sections, ""))
}
