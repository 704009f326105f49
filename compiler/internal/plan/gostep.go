package plan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// StepSignature is the type of a go step's function.
const StepSignature = "func(context.Context, *plugin.Message) error"

// A GoStep is a transform that calls a function of the user's.
type GoStep struct {
	// Name is that of the generated function which makes the call.
	Name     string
	Function Name
	Origin   *spec.Origin
	Place    string
	// Headers are the names that its package spells out, if that is a folder. It may read or set those.
	Headers []string
}

// findFunction resolves the key go. A package that is not a folder is checked when the relay is built.
func (p *planner) findFunction(o *spec.Origin) {
	dot := strings.LastIndexByte(o.Text, '.')
	name := o.Text[dot+1:]
	if dot < 1 || !token.IsIdentifier(name) || !token.IsExported(name) {
		o.Errorf(p.diags, "go must be a package and an exported function").Helpf("write ./pricing.Apply, or example.com/pricing@v1.2.3.Apply")
		return
	}
	pkg, ok := p.importPackage(o, o.Text[:dot])
	if !ok {
		return
	}
	step := GoStep{Name: p.Unit.Claim(o.Name, name, "step"), Function: Name{Package: pkg.Import, Name: name}, Origin: o, Place: p.Spec.Place(o.At)}
	if pkg.Dir != "" {
		files, err := parsePackage(filepath.Join(pkg.Dir, strings.TrimPrefix(pkg.Import, pkg.Module)))
		if err != nil {
			o.Errorf(p.diags, "go: %v", err)
			return
		}
		p.checkFunction(o, declarationsIn(files), name)
		step.Headers = headersIn(files)
	}
	p.GoSteps = append(p.GoSteps, step)
}

func (p *planner) checkFunction(o *spec.Origin, declared map[string]string, name string) {
	signature, found := declared[name]
	switch {
	case !found:
		o.Errorf(p.diags, "go: the package has no function %s", name).Help = diag.DidYouMean(name, slices.Sorted(maps.Keys(declared)))
	case signature != "" && signature != StepSignature:
		o.Errorf(p.diags, "go: %s is a %s", name, signature).Helpf("it must be a %s", StepSignature)
	}
}

// parsePackage returns the files of a package that can be imported.
func parsePackage(folder string) (files []*ast.File, _ error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if name := e.Name(); filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(folder, e.Name()), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		if file.Name.Name != "main" {
			files = append(files, file)
		}
	}
	return files, nil
}

// headersIn returns the strings in files that could be the name of a header.
func headersIn(files []*ast.File) (names []string) {
	for _, file := range files {
		for n := range ast.Preorder(file) {
			if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				if text, _ := strconv.Unquote(literal.Value); message.ValidName(text) && text == message.CanonicalName(text) {
					names = append(names, text)
				}
			}
		}
	}
	return names
}

// headersOf returns the headers that the go steps inside some values name.
func (p *planner) headersOf(values ...*spec.Origin) (names []string) {
	for _, step := range p.GoSteps {
		for o := step.Origin; o != nil; o = o.Parent {
			if slices.Contains(values, o) {
				names = append(names, step.Headers...)
			}
		}
	}
	return names
}

// declarationsIn returns the exported functions and variables of a package. Each has its
// signature, or "" if only Go's type checker could tell.
func declarationsIn(files []*ast.File) map[string]string {
	declared := map[string]string{}
	for _, file := range files {
		declare(declared, file)
	}
	maps.DeleteFunc(declared, func(name, _ string) bool { return !token.IsExported(name) })
	return declared
}

func declare(declared map[string]string, file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				declared[decl.Name.Name] = signatureOf(decl.Type, file)
			}
		case *ast.GenDecl:
			for _, s := range decl.Specs {
				if variable, ok := s.(*ast.ValueSpec); ok && decl.Tok == token.VAR {
					for _, name := range variable.Names {
						declared[name.Name] = ""
					}
				}
			}
		}
	}
}

// signatureOf writes a function's type as [StepSignature] is written. It returns "" if a type may be an alias.
func signatureOf(f *ast.FuncType, file *ast.File) string {
	packages := map[string]string{}
	for _, i := range file.Imports {
		imported, _ := strconv.Unquote(i.Path.Value) // it has been parsed
		name := path.Base(imported)
		if i.Name != nil {
			name = i.Name.Name
		}
		packages[name] = map[string]string{"context": "context", translate.Runtime + "/plugin": "plugin", translate.MessagePackage: "plugin"}[imported]
	}
	sure := true
	list := func(fields *ast.FieldList) (names []string) {
		for i := 0; fields != nil && i < len(fields.List); i++ {
			written := types.ExprString(fields.List[i].Type)
			bare := strings.TrimLeft(written, "*[]")
			if pkg, name, ok := strings.Cut(bare, "."); ok && packages[pkg] != "" {
				written = strings.TrimSuffix(written, bare) + packages[pkg] + "." + name
			} else if types.Universe.Lookup(bare) == nil {
				sure = false
			}
			names = append(names, slices.Repeat([]string{written}, max(len(fields.List[i].Names), 1))...)
		}
		return names
	}
	params, results := list(f.Params), list(f.Results)
	if !sure && len(params) == 2 && len(results) == 1 {
		return ""
	}
	returned := strings.Join(results, ", ")
	if len(results) > 1 {
		returned = "(" + returned + ")"
	}
	return strings.TrimSpace("func(" + strings.Join(params, ", ") + ") " + returned)
}

func (p *planner) goStep(field *string) Node {
	o := p.Spec.Of(field)
	step := p.GoSteps[slices.IndexFunc(p.GoSteps, func(s GoStep) bool { return s.Origin == o })]
	return call(p.link("transform", "Go", field, step.Function.Package), Const{step.Place}, Name{Name: step.Name})
}
