package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A pattern is the keys path and exclude.
type pattern struct {
	literal      bool
	folder, name string // globs, unless it is literal; folder is empty or ends in a separator
	exclude      []string
}

func newPattern(s *settings.FileInput, known []*file) (pattern, error) {
	_, err := os.Lstat(s.Path)
	p := pattern{exclude: s.Exclude}
	p.literal = err == nil || !strings.ContainsAny(s.Path, "*?[{") || slices.ContainsFunc(known, func(f *file) bool { return f.Path == s.Path })
	if p.folder, p.name = filepath.Split(s.Path); p.name == "**" {
		p.folder, p.name = s.Path+"/", "*"
	}
	if !p.literal && (!doublestar.ValidatePathPattern(p.folder) || !doublestar.ValidatePathPattern(p.name)) {
		return p, fmt.Errorf("path %s is neither a file nor a valid glob", s.Path)
	}
	for _, glob := range p.exclude {
		if !doublestar.ValidatePathPattern(glob) {
			return p, fmt.Errorf("exclude: %s is no valid glob", glob)
		}
	}
	return p, nil
}

// folders returns the folders that may hold a match, each as the start of a path.
func (p *pattern) folders() []string {
	if p.literal || !strings.ContainsAny(p.folder, `*?[{\`) {
		return []string{p.folder}
	}
	var folders []string
	base, glob := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(p.folder)))
	_ = doublestar.GlobWalk(os.DirFS(base), glob, func(match string, entry fs.DirEntry) error { // the glob is valid
		if entry.Type().IsRegular() {
			return nil
		}
		folder := filepath.Join(base, match)
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			folders = append(folders, strings.TrimPrefix(folder+string(filepath.Separator), "./"))
		}
		return nil
	}, doublestar.WithNoFollow())
	slices.Sort(folders)
	return slices.Compact(folders)
}

func (p *pattern) matches(folder, name string) bool {
	if p.literal {
		return name == p.name
	}
	return doublestar.MatchUnvalidated(p.name, name) && !p.excludes(folder, name)
}

func (p *pattern) excludes(folder, name string) bool {
	return slices.ContainsFunc(p.exclude, func(glob string) bool {
		if strings.Contains(glob, "/") {
			return doublestar.PathMatchUnvalidated(filepath.Clean(glob), filepath.Clean(folder+name))
		}
		return doublestar.MatchUnvalidated(glob, name)
	})
}

// original returns the matching name of which name may be a rotation, or "". It is sure of
// app.log.1 and app.log-20260102.gz, and not of app-1.log, which may be a file of its own.
func (p *pattern) original(folder, name string) (original string, sure bool) {
	plain := strings.TrimSuffix(name, ".gz")
	if endsInDigit(plain) {
		for _, original := range unnumbered(plain) {
			if p.matches(folder, original) {
				return original, true
			}
		}
	}
	if stem := strings.TrimSuffix(plain, filepath.Ext(plain)); endsInDigit(stem) {
		for _, original := range unnumbered(stem) {
			if original += filepath.Ext(plain); p.matches(folder, original) {
				return original, false
			}
		}
	}
	if plain != name && p.matches(folder, plain) {
		return plain, false
	}
	return "", false
}

func endsInDigit(name string) bool { return strings.TrimRight(name, "0123456789") != name }

// unnumbered returns what name may have been before a number or a date was added to it, the shortest first.
func unnumbered(name string) (names []string) {
	for i := max(len(strings.TrimRight(name, "0123456789._-T")), 1); i < len(name)-1; i++ {
		if strings.IndexByte("._-", name[i]) >= 0 {
			names = append(names, name[:i])
		}
	}
	return names
}

// A candidate is a file that a scan has come across.
type candidate struct {
	name string
	info os.FileInfo
	// original is the path of which it may be a rotation, or "".
	original string
	// path is what its messages bear if it is new. If that is empty it counts only as a known file.
	path string
	// content is set while it is open, and taken once it has been dealt with.
	content *content
	taken   bool
}

// list returns the files that match, and under follow, their rotations. With thorough, it
// returns all others in their folders too, as a known file may have any name by now.
func (s *source) list(thorough bool) []*candidate {
	known := make(map[string]bool)
	for _, f := range s.state.Files {
		if f.Name != f.Path {
			known[f.Name] = true
		}
	}
	found := make([]*candidate, 0, len(s.state.Files))
	for _, folder := range s.pattern.folders() {
		for _, name := range s.namesIn(folder) {
			c, isRotation := &candidate{name: folder + name}, false
			if s.settings.Follow {
				if c.original, isRotation = s.pattern.original(folder, name); c.original != "" {
					c.original = folder + c.original
				}
			}
			if s.pattern.matches(folder, name) {
				c.path = c.name
			} else if c.original == "" && !known[c.name] && !thorough {
				continue
			}
			var err error
			if c.info, err = os.Stat(c.name); err != nil && c.path != "" {
				s.trouble(c.name, err)
			}
			if err != nil || !c.info.Mode().IsRegular() || s.positions.owns(c.name) {
				continue
			}
			if c.path == "" && isRotation && c.info.ModTime().UnixNano() >= s.state.Began && !s.pattern.excludes(folder, name) {
				c.path = c.original // it had that name while nobody looked
			}
			found = append(found, c)
		}
	}
	return found
}

func (s *source) namesIn(folder string) []string {
	if s.pattern.literal && !s.settings.Follow {
		return []string{s.pattern.name}
	}
	dir, err := os.Open(filepath.Clean(folder))
	var names []string
	if err == nil {
		names, err = dir.Readdirnames(0)
		dir.Close()
	}
	if err != nil && s.pattern.literal { // the file may be readable though its folder is not
		return []string{s.pattern.name}
	} else if err != nil {
		s.trouble(folder, err)
	}
	return names
}
