package spec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// The limits on all the text of a spec: its YAML, and its programs and templates in files of their own.
const (
	maxSpecBytes = 4 << 20
	maxFiles     = 1000
)

var (
	errTooLarge = errors.New("takes the spec past its limit of 4MiB")
	errTooMany  = fmt.Errorf("takes the spec past its limit of %d files", maxFiles)
	newlines    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// A fileSet reads each file of a spec once, within the limits.
type fileSet struct {
	byIdentity map[string]*diag.File
	bytes      int
}

// identity is the same for every path to a file.
func identity(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// open returns a file that the user named, or stdin for "-".
func (set *fileSet) open(name string, stdin io.Reader) (*diag.File, error) {
	if name == "-" {
		return set.add("stdin", stdin)
	}
	return set.read(name)
}

func (set *fileSet) read(path string) (*diag.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return set.add(path, f)
}

func (set *fileSet) add(name string, text io.Reader) (*diag.File, error) {
	data, err := io.ReadAll(io.LimitReader(text, int64(maxSpecBytes-set.bytes)+1))
	if err != nil {
		return nil, err
	}
	if set.bytes += len(data); set.bytes > maxSpecBytes {
		return nil, fmt.Errorf("%s %w", name, errTooLarge)
	}
	if set.byIdentity == nil {
		set.byIdentity = map[string]*diag.File{}
	}
	f := diag.NewFile(name, newlines.Replace(value.TrimBOM(string(data))), len(set.byIdentity))
	set.byIdentity[identity(name)] = f
	return f, nil
}

// follow returns a file that the spec names.
func (set *fileSet) follow(path string) (*diag.File, error) {
	if f := set.byIdentity[identity(path)]; f != nil {
		return f, nil
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, missingFile(path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case len(set.byIdentity) >= maxFiles:
		return nil, fmt.Errorf("%s %w", path, errTooMany)
	}
	return set.read(path)
}

type missingFile string

func (m missingFile) Error() string      { return "there is no file " + string(m) }
func (missingFile) Is(target error) bool { return target == fs.ErrNotExist }

// Beside returns a path that is written in f, as seen from the working directory.
func Beside(f *diag.File, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Name), filepath.FromSlash(path))
}

// ReadText returns a file that holds a program or a template, which a place in the spec has
// asked for. If the file is not UTF-8, that is reported, and the result is nil.
func (s *Spec) ReadText(path, how string, from diag.Pos, diags *diag.List) (*diag.File, error) {
	f, err := s.files.follow(path)
	if err != nil {
		return nil, err
	}
	if f = f.Via(how, from); !(&parser{diags: diags}).checkEncoding(f) {
		return nil, nil
	}
	return f, nil
}

var notInPlace = regexp.MustCompile(`[^\pL\pN_./-]`)

// Place returns FILE:LINE for a relay's stacks and errors. The path starts at the spec's folder, wherever that is.
func (s *Spec) Place(at diag.Pos) string {
	name, ok := s.places[at.File.Name]
	if !ok {
		folder, _ := filepath.Abs(filepath.Dir(s.Files[0].Name)) // if these fail, so does Rel
		path, _ := filepath.Abs(at.File.Name)
		way, err := filepath.Rel(folder, path)
		if err != nil {
			way = filepath.Base(at.File.Name)
		}
		if s.places == nil {
			s.places = map[string]string{}
		}
		name = notInPlace.ReplaceAllString(filepath.ToSlash(way), "_")
		s.places[at.File.Name] = name
	}
	return fmt.Sprint(name, ":", at.Line())
}

// Line returns the text at a place, and whether the spec has it.
func (s *Spec) Line(place string) (string, bool) {
	name, number, _ := strings.Cut(place, ":")
	n, _ := strconv.Atoi(number)
	for _, f := range s.files.byIdentity {
		if lines := strings.Split(f.Text, "\n"); s.places[f.Name] == name && n > 0 && n <= len(lines) {
			return strings.TrimSpace(lines[n-1]), true
		}
	}
	return "", false
}

var programPath = regexp.MustCompile(`^(\.\.?/)*[\w-][\w./-]*\.(jq|tmpl|tpl|gotmpl|json|txt|html|xml)$`)

// namesFile reports whether a program or a template is no more than the path of a file beside it.
func namesFile(n *node) bool {
	if !programPath.MatchString(n.text) {
		return false
	}
	_, err := os.Stat(Beside(n.at.File, n.text))
	return err == nil
}
