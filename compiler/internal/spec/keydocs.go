package spec

import (
	"go/ast"
	goparser "go/parser"
	"go/token"
	"io/fs"
	"strings"
	"sync"

	"github.com/hikyakuc/hikyakuc"
)

// Doc returns the comment on a key's field and its default, as one line.
func Doc(k Key) string {
	doc := fieldDocs()[k.Holder.Name()+"."+k.Field.Name]
	if k.Default == "" {
		return doc
	}
	return doc + " Default: " + strings.NewReplacer(" ", ", ", "=", " ").Replace(k.Default) + "."
}

// fieldDocs reads the embedded source of package settings, which is known to parse.
var fieldDocs = sync.OnceValue(func() map[string]string {
	docs := map[string]string{}
	names, _ := fs.Glob(hikyakuc.Source, "runtime/settings/*.go")
	for _, name := range names {
		source, _ := hikyakuc.Source.ReadFile(name)
		file, _ := goparser.ParseFile(token.NewFileSet(), name, source, goparser.ParseComments)
		holder := ""
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.TypeSpec:
				holder = n.Name.Name
			case *ast.Field:
				if n.Tag != nil && n.Names != nil {
					docs[holder+"."+n.Names[0].Name] = strings.Join(strings.Fields(n.Doc.Text()), " ")
				}
			}
		}
	}
	return docs
})
