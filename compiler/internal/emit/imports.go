package emit

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

var importBlock = regexp.MustCompile(`(?ms)^import \(\n(.*?)^\)|^import ([^(\n]+)$`)

// tidyImports writes jennifer's imports as a person would: no alias that
// repeats the package's name, and the standard library first.
func tidyImports(source []byte) []byte {
	m := importBlock.FindSubmatch(source)
	if m == nil {
		return source
	}
	var standard, others []string
	for line := range strings.Lines(string(m[1]) + string(m[2])) {
		alias, quoted, _ := strings.Cut(strings.TrimSpace(line), `"`)
		importPath := strings.TrimSuffix(quoted, `"`)
		if alias == path.Base(importPath)+" " {
			alias = ""
		}
		line = "\t" + alias + `"` + quoted + "\n"
		if strings.Contains(importPath, ".") {
			others = append(others, line)
		} else {
			standard = append(standard, line)
		}
	}
	groups := slices.DeleteFunc([]string{strings.Join(standard, ""), strings.Join(others, "")}, func(s string) bool { return s == "" })
	return bytes.Replace(source, m[0], []byte("import (\n"+strings.Join(groups, "\n")+")"), 1)
}
