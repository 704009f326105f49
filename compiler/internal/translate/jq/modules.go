package jq

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// maxImports bounds the imports of one program. A module counts each time that it is named.
const maxImports = 200

// A module is one import of a file.
type module struct {
	imports     []*gojq.Import
	definitions []*definition
}

// A definition is a function at the top of a module. It is part of the program only if that reaches it.
type definition struct {
	*function
	text  string
	calls []*definition
	used  bool
	traits
}

// importAll puts the functions of modules in scope. As in gojq, a module passes on those that it imports.
func (l *lowerer) importAll(imports []*gojq.Import) {
	keywords := slices.DeleteFunc(slices.Clone(l.src.tokens), func(t token) bool { return t.text != "import" && t.text != "include" })
	for i, statement := range imports {
		at := l.src.whole()
		if i < len(keywords) {
			at = keywords[i].at
		}
		if err := l.importOne(statement, at); err != nil {
			l.problems = append(l.problems, translate.Problem{At: at, In: l.src.module, Message: err.Error()})
			l.incomplete = true
		}
		if l.incomplete {
			return
		}
	}
}

func (l *lowerer) importOne(statement *gojq.Import, at translate.Span) error {
	switch {
	case l.request.Import == nil:
		return errors.New("jq modules cannot be imported here")
	case strings.HasPrefix(statement.ImportAlias, "$"):
		return errors.New("a file of data cannot be imported; define a function that gives the value")
	case statement.Meta != nil:
		return errors.New("an import takes no options; write the folder in its path")
	case len(l.modules) >= maxImports:
		return fmt.Errorf("the program is over the limit of %d imports", maxImports)
	}
	file, err := l.request.Import(cmp.Or(statement.ImportPath, statement.IncludePath), l.src.module, at)
	if err != nil {
		return err
	}
	if slices.Contains(l.opened, file.File.Order) {
		return fmt.Errorf("%s imports itself", file.File.Name)
	}
	outer, before := l.src, len(l.scope)
	l.src, l.opened = newSource(file.File.Text), append(l.opened, file.File.Order)
	l.src.module = file
	if problem := l.module(); problem != nil {
		problem.In, l.incomplete = file, true
		l.problems = append(l.problems, *problem)
	}
	l.src, l.opened = outer, l.opened[:len(l.opened)-1]
	if alias := statement.ImportAlias; alias != "" {
		for i := before; i < len(l.scope); i++ {
			l.scope[i].text = alias + "::" + l.scope[i].text
		}
	}
	return nil
}

// module lowers the definitions of the current source, and leaves them in scope.
func (l *lowerer) module() *translate.Problem {
	if len(l.src.edits) > 0 {
		return &translate.Problem{At: l.src.edits[0].original, Message: "a module cannot hold a reference", Help: "pass its value as an argument"}
	}
	query, problem := l.src.parse()
	if problem != nil {
		return problem
	}
	if query.Term != nil || query.Left != nil {
		return &translate.Problem{At: l.src.whole(), Message: "a module can hold only definitions", Help: "to run this file as a program, write jq: {file: PATH}"}
	}
	m := &module{imports: query.Imports}
	l.modules = append(l.modules, m)
	l.importAll(query.Imports)
	if l.incomplete {
		return nil
	}
	l.locate(query, l.src.module.Place)
	uses, known := l.uses, len(l.problems)
	l.uses = map[string]int{}
	for _, def := range query.FuncDefs {
		d := &definition{text: def.String()}
		l.called = &d.calls
		d.function = l.function(def)
		d.traits, l.traits = l.traits, traits{}
		l.scope[len(l.scope)-1].definition = d
		m.definitions, l.definitions = append(m.definitions, d), append(l.definitions, d)
	}
	l.uses = uses
	for i := known; i < len(l.problems); i++ {
		l.problems[i].In = l.src.module
	}
	return nil
}

// link returns root under the definitions that it reaches through calls.
func (l *lowerer) link(root node, calls []*definition) node {
	for _, d := range calls {
		d.used = true
	}
	for _, d := range slices.Backward(l.definitions) { // each calls only earlier ones
		if !d.used {
			continue
		}
		for _, called := range d.calls {
			called.used = true
		}
		l.interpreted = cmp.Or(l.interpreted, d.interpreted)
		l.halts = l.halts || d.halts
		l.retries = l.retries || d.retries
		l.linked = d.text + l.linked
		root = &define{function: d.function, rest: root}
	}
	return root
}

// moduleTexts returns what the program uses of each module, in the order that gojq asks for them.
func (p *program) moduleTexts() []string {
	var texts []string
	for _, m := range p.modules {
		var text strings.Builder
		for _, statement := range m.imports {
			text.WriteString(statement.String())
		}
		for _, d := range m.definitions {
			if d.used {
				text.WriteString(d.text)
			}
		}
		texts = append(texts, text.String())
	}
	return texts
}
