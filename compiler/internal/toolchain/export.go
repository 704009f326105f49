package toolchain

import (
	"bytes"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/emit"
	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
)

const (
	// runtimeDir is where a standalone package keeps its copy of the runtime.
	runtimeDir = "hikyakuc"
	// manifest lists the files of a standalone package, not all of which can carry a mark.
	manifest = runtimeDir + "/FILES"
)

// Standalone returns a package with all that plain go build needs to build it.
func Standalone(pkg Files, name string) Files {
	files := maps.Clone(pkg)
	for path, data := range runtimeFiles() {
		files[runtimeDir+"/"+path] = data
	}
	files["go.mod"], files["go.sum"] = standaloneModule(name), runtimeFiles()["go.sum"]
	files[manifest] = []byte(emit.Mark + ". DO NOT EDIT.\n" + strings.Join(slices.Sorted(maps.Keys(files)), "\n") + "\n")
	return files
}

func standaloneModule(name string) []byte {
	_, requirements, _ := strings.Cut(string(runtimeFiles()["go.mod"]), "\n")
	return fmt.Appendf(nil, "%s. DO NOT EDIT.\n\nmodule relay.invalid/%s\n%s\nrequire %s v0.0.0\n\nreplace %[4]s => ./%s\n",
		emit.Mark, moduleName(name), requirements, plan.OurModule, runtimeDir)
}

// moduleName makes a relay's name into one that Go takes as the end of a module's path.
func moduleName(name string) string { return strings.ReplaceAll(name, ".", "-") + "-relay" }

// An Update is what would make a folder hold a set of files.
type Update struct {
	dir    string
	write  Files
	remove []string
}

// PlanUpdate compares dir with files. It fails rather than touch a file that
// the compiler did not write.
func PlanUpdate(dir string, files Files) (*Update, error) {
	ours, err := written(dir)
	if err != nil {
		return nil, err
	}
	u := &Update{dir: dir, write: Files{}}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		old, err := os.ReadFile(filepath.Join(dir, path))
		switch {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err == nil && bytes.Equal(old, files[path]):
		case err == nil && bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), files[path]): // git may have changed line ends
		case err == nil && !ours[path]:
			return nil, fmt.Errorf("%s was not written by hikyakuc; move it, or generate into another folder", filepath.Join(dir, path))
		default:
			u.write[path] = files[path]
		}
	}
	for path := range ours {
		if _, err := os.Stat(filepath.Join(dir, path)); err == nil && files[path] == nil {
			u.remove = append(u.remove, path)
		}
	}
	return u, nil
}

// embeddedName matches the files that are copied beside generated code, which cannot carry a mark.
var embeddedName = regexp.MustCompile(`^learned\d+\.weights$`)

// written returns the paths below dir that an earlier run wrote.
func written(dir string) (map[string]bool, error) {
	ours := map[string]bool{}
	entries, _ := os.ReadDir(dir) // there may be no folder yet
	for _, e := range entries {
		ours[e.Name()] = embeddedName.MatchString(e.Name())
	}
	maps.DeleteFunc(ours, func(_ string, isOurs bool) bool { return !isOurs })
	for _, path := range []string{"main.go", "relay.go", "routes.go", "go.mod", manifest} {
		data, err := os.ReadFile(filepath.Join(dir, path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bytes.HasPrefix(data, []byte(emit.Mark)) {
			continue
		}
		ours[path] = true
		if path == manifest {
			_, list, _ := strings.Cut(string(data), "\n")
			for listed := range strings.FieldsSeq(list) {
				if listed == "go.sum" || strings.HasPrefix(listed, runtimeDir+"/") && fs.ValidPath(listed) {
					ours[listed] = true
				}
			}
		}
	}
	return ours, nil
}

// Changes returns the paths that Apply would write or remove.
func (u *Update) Changes() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(u.remove), maps.Keys(u.write))))
}

// Apply makes the changes.
func (u *Update) Apply() error {
	for _, path := range u.remove {
		if err := os.Remove(filepath.Join(u.dir, path)); err != nil {
			return err
		}
		for parent := filepath.Dir(path); parent != "." && os.Remove(filepath.Join(u.dir, parent)) == nil; {
			parent = filepath.Dir(parent) // only an empty folder goes
		}
	}
	return u.write.Write(u.dir)
}

// LibraryIn returns the name of the package in dir, if the compiler wrote one there for a service to import.
func LibraryIn(dir string) string {
	source, err := os.ReadFile(filepath.Join(dir, "relay.go"))
	if err != nil || !bytes.HasPrefix(source, []byte(emit.Mark)) {
		return ""
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.PackageClauseOnly)
	if err != nil {
		return ""
	}
	return file.Name.Name
}

// IsStandalone reports whether the compiler wrote a standalone package in dir.
func IsStandalone(dir string) bool {
	ours, _ := written(dir) // what cannot be read is reported by the update
	return ours[manifest]
}
