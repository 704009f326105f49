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

// Each warning and error that a relay logs says what to do, and has an entry on the troubleshooting page.
func TestLogLinesInTheDocsAreExplained(t *testing.T) {
	page := pages(t)["../../docs/guides/troubleshooting.md"]
	files := token.NewFileSet()
	found := 0
	for _, source := range relaySources(t, files) {
		for node := range ast.Preorder(source) {
			message, hasHelp := logCall(node)
			if _, passedOn := message.(*ast.Ident); message == nil || passedOn {
				continue
			}
			found++
			if !hasHelp {
				t.Errorf("%s: the log line has no help", files.Position(node.Pos()))
			}
			if text := literal(message); text != "" && !strings.Contains(page, "`"+text+"`") {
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

// logCall returns the message of a call that logs a warning or an error, and nil for any other node.
func logCall(node ast.Node) (message ast.Expr, hasHelp bool) {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil, false
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && slices.Contains([]string{"status", "http", "service"}, lastName(method.X)) {
		return nil, false // their Error logs nothing
	}
	hasHelp = slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return literal(e) == "help" })
	hasLevel := slices.Contains([]string{"LevelWarn", "LevelError"}, lastName(call.Args[0]))
	switch function := lastName(call.Fun); {
	case function == "Warnings":
		return call.Args[0], true
	case function == "Summarise":
		return call.Args[1], true
	case function == "Warn" || function == "Error":
		return call.Args[0], hasHelp
	case hasLevel && len(call.Args) > 1:
		return call.Args[1], hasHelp
	}
	return nil, false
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

// literal returns the text of a string literal, and "" for any other expression.
func literal(e ast.Expr) string {
	if quoted, ok := e.(*ast.BasicLit); ok && quoted.Kind == token.STRING {
		text, _ := strconv.Unquote(quoted.Value) // it has been parsed
		return text
	}
	return ""
}
