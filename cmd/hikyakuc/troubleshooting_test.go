package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Each warning and error that a relay logs with a constant text has an entry on the troubleshooting page.
func TestLogLinesInTheDocsAreExplained(t *testing.T) {
	page := pages(t)["../../docs/guides/troubleshooting.md"]
	files := token.NewFileSet()
	sources := relaySources(t, files)
	constants := stringConstants(sources)
	found := 0
	for _, source := range sources {
		for node := range ast.Preorder(source) {
			text := constantText(loggedMessage(node), constants)
			if text == "" {
				continue
			}
			found++
			if !strings.Contains(page, "`"+text+"`") {
				t.Errorf("%s: troubleshooting.md does not explain %q", files.Position(node.Pos()), text)
			}
		}
	}
	if found == 0 {
		t.Error("no log line was found in the sources")
	}
}

// relaySources parses the code that a relay can link.
func relaySources(t *testing.T, files *token.FileSet) (sources []*ast.File) {
	visit := func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasSuffix(path, "test"): // a suite, whose Error is that of testing.T
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		sources = append(sources, source)
		return err
	}
	for _, root := range []string{"../../runtime", "../../stores"} {
		if err := filepath.WalkDir(root, visit); err != nil {
			t.Fatal(err)
		}
	}
	return sources
}

// stringConstants returns the texts of the packages' constants, by their names without the package.
func stringConstants(sources []*ast.File) map[string]string {
	constants := map[string]string{}
	for _, source := range sources {
		for _, declaration := range source.Decls {
			group, ok := declaration.(*ast.GenDecl)
			if !ok || group.Tok != token.CONST {
				continue
			}
			for _, spec := range group.Specs {
				constant := spec.(*ast.ValueSpec)
				for i, value := range constant.Values {
					constants[constant.Names[i].Name] = constantText(value, nil)
				}
			}
		}
	}
	return constants
}

// loggedMessage returns the message of a call that logs a warning or an error, and nil for any other node.
func loggedMessage(node ast.Node) ast.Expr {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && lastName(method.X) == "status" {
		return nil // gRPC's status.Error logs nothing
	}
	function := lastName(call.Fun)
	if slices.Contains([]string{"Warn", "Error", "Warnings"}, function) {
		return call.Args[0]
	}
	hasLevel := slices.Contains([]string{"LevelWarn", "LevelError"}, lastName(call.Args[0]))
	if len(call.Args) > 1 && (function == "Summarise" || hasLevel) {
		return call.Args[1]
	}
	return nil
}

// lastName returns b for both b and a.b.
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

// constantText returns the text of a string literal or of one of constants, or else "".
func constantText(e ast.Expr, constants map[string]string) string {
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ := strconv.Unquote(literal.Value) // it has been parsed
		return text
	}
	return constants[lastName(e)]
}
