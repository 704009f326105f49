package tmpl

import (
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
)

// mainTree names the template itself among those that it defines.
const mainTree = "(main)"

// mask overwrites each reference with underscores. Those parse as text, as part
// of a string and as a word, and leave every offset as it was.
func mask(text string, uses []translate.Use) string {
	masked := []byte(text)
	for _, use := range uses {
		copy(masked[use.At.From:], strings.Repeat("_", use.At.To-use.At.From))
	}
	return string(masked)
}

// parse reports whether the template is sound enough to translate.
func (t *translator) parse() bool {
	masked := mask(t.req.Text, t.uses)
	tree := parse.New(mainTree)
	tree.Mode = parse.SkipFuncCheck | parse.ParseComments
	t.trees, t.assigned = map[string]*parse.Tree{}, map[string]bool{}
	if _, err := tree.Parse(masked, "", "", t.trees); err != nil {
		t.syntaxError(masked, err.Error())
		return false
	}
	placed := map[translate.Use]bool{}
	for _, name := range slices.Sorted(maps.Keys(t.trees)) {
		inspect(t.trees[name].Root, func(n parse.Node) {
			for _, use := range t.survey(n) {
				placed[use] = true
			}
		})
	}
	for _, use := range t.uses {
		if !placed[use] {
			t.problem(use.At, `a key can be written as (index .json "`+use.String()+`")`,
				"a reference is a value, and cannot be part of a name")
		}
	}
	return true
}

// survey checks the names in n, even if it never runs, and returns the references that it holds.
func (t *translator) survey(n parse.Node) []translate.Use {
	switch n := n.(type) {
	case *parse.TextNode, *parse.StringNode, *parse.CommentNode:
		return t.within(t.span(n))
	case *parse.IdentifierNode:
		if use, ok := t.reference(n); ok {
			return []translate.Use{use}
		}
		if _, ok := builtins[n.Ident]; !ok && len(t.within(t.span(n))) == 0 {
			t.problem(t.span(n), unknownFunctionHelp(n.Ident), "unknown function %q", n.Ident)
		}
	case *parse.TemplateNode:
		if t.trees[n.Name] == nil {
			names := slices.DeleteFunc(slices.Sorted(maps.Keys(t.trees)), func(name string) bool { return name == mainTree })
			t.problem(t.span(n), suggest(n.Name, names, ""), "template %q is not defined", n.Name)
		}
	case *parse.PipeNode:
		for _, variable := range n.Decl {
			t.assigned[variable.Ident[0]] = t.assigned[variable.Ident[0]] || n.IsAssign
		}
	case *parse.CommandNode:
		for _, arg := range n.Args {
			if chain, ok := arg.(*parse.ChainNode); ok {
				arg = chain.Node
			}
			if pipe, ok := arg.(*parse.PipeNode); ok && pipe.IsAssign {
				t.midAction = true
			}
		}
	}
	return nil
}

func unknownFunctionHelp(name string) string {
	if name == "call" {
		return "a message holds no functions to call"
	}
	if _, ok := messageField(name); ok {
		return "the field is written ." + name
	}
	switch name {
	case "env", "getenv":
		return "a variable is written {{env.NAME}}"
	case "toJson", "toJSON", "quote":
		return `did you mean "json"?`
	}
	return suggest(name, slices.Sorted(maps.Keys(builtins)), "a field of the body is written .json."+name)
}

// inspect visits n and everything in it, in the order of the text.
func inspect(n parse.Node, visit func(parse.Node)) {
	visit(n)
	var children []parse.Node
	switch n := n.(type) {
	case *parse.ListNode:
		children = n.Nodes
	case *parse.ActionNode:
		inspect(n.Pipe, visit)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			inspect(n.Pipe, visit)
		}
	case *parse.PipeNode:
		for _, cmd := range n.Cmds {
			inspect(cmd, visit)
		}
	case *parse.CommandNode:
		children = n.Args
	case *parse.ChainNode:
		inspect(n.Node, visit)
	}
	if b := branchOf(n); b != nil {
		children = []parse.Node{b.Pipe, b.List}
		if b.ElseList != nil {
			children = append(children, b.ElseList)
		}
	}
	for _, child := range children {
		inspect(child, visit)
	}
}

func branchOf(n parse.Node) *parse.BranchNode {
	switch n := n.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	}
	return nil
}

var (
	syntaxErrorForm = regexp.MustCompile(`(?s)^template: \(main\):(\d+): (.*?)(?: started at \(main\):(\d+))?$`)
	culpritForm     = regexp.MustCompile(`"(?:[^"\\]|\\.)+"|\{\{\w+\}\}|U\+\w+ '.'`)
)

// syntaxError places one of the parser's errors, which give only a line.
func (t *translator) syntaxError(masked, text string) {
	m := syntaxErrorForm.FindStringSubmatch(text)
	if m == nil {
		t.problem(translate.Span{To: len(masked)}, "", "%s", strings.TrimPrefix(text, "template: "))
		return
	}
	if m[2] == "unexpected EOF" {
		t.problem(translate.Span{From: max(strings.LastIndex(masked, "{{"), 0), To: len(masked)},
			"each if, with, range, define and block needs its own {{end}}", "the template ends before its {{end}}")
		return
	}
	if m[3] != "" {
		m[1] = m[3]
	}
	number, _ := strconv.Atoi(m[1])
	lines := strings.SplitAfter(masked, "\n")
	number = max(min(number, len(lines)), 1)
	line := strings.TrimRight(lines[number-1], "\r\n")
	start := len(strings.Join(lines[:number-1], ""))
	from, to := locate(line, m[2])
	help := ""
	if strings.Contains(m[2], "U+002D") {
		help = `a key with a hyphen is read with index, as in (index .json "a-b")`
	}
	t.problem(translate.Span{From: start + from, To: start + to}, help, "%s", strings.TrimPrefix(m[2], "template: "))
}

// locate returns the part of line that a syntax error most likely means.
func locate(line, text string) (from, to int) {
	if strings.HasPrefix(text, "unclosed") || strings.HasPrefix(text, "unterminated") {
		return max(strings.LastIndex(line, "{{"), 0), len(line)
	}
	from = max(strings.Index(line, "{{"), 0)
	culprit := culpritForm.FindString(text)
	if unquoted, err := strconv.Unquote(culprit); err == nil {
		culprit = unquoted
	} else if _, char, ok := strings.Cut(culprit, " '"); ok {
		culprit = strings.TrimSuffix(char, "'")
	}
	if culprit = strings.Trim(culprit, "{}"); culprit != "" && strings.Count(line[from:], culprit) == 1 {
		from += strings.Index(line[from:], culprit)
		return from, from + len(culprit)
	}
	return from, len(line)
}

// span returns where n stands. The parser places a chain at its second link.
func (t *translator) span(n parse.Node) translate.Span {
	from := int(n.Position())
	var size int
	switch n := n.(type) {
	case *parse.TextNode:
		size = len(n.Text)
	case *parse.CommentNode:
		size = len(n.Text)
	case *parse.TemplateNode:
		size = len(n.Name) + 2
	case *parse.CommandNode:
		return translate.Span{From: t.span(n.Args[0]).From, To: t.span(n.Args[len(n.Args)-1]).To}
	case *parse.PipeNode:
		return translate.Span{From: from, To: t.span(n.Cmds[len(n.Cmds)-1]).To}
	case *parse.ChainNode:
		size = len(strings.Join(n.Field, ".")) + 1
	case *parse.FieldNode:
		size = len(n.String())
		if len(n.Ident) > 1 {
			from -= len(n.Ident[0]) + 1
		}
	case *parse.VariableNode:
		size = len(n.String())
		if len(n.Ident) > 1 {
			from -= len(n.Ident[0])
		}
	default:
		size = len(n.String())
	}
	return translate.Span{From: from, To: min(from+size, len(t.req.Text))}
}

func (t *translator) within(at translate.Span) []translate.Use {
	from := sort.Search(len(t.uses), func(i int) bool { return t.uses[i].At.From >= at.From })
	to := sort.Search(len(t.uses), func(i int) bool { return t.uses[i].At.To > at.To })
	return t.uses[from:max(from, to)]
}

// reference returns the reference that n masks, if it is one.
func (t *translator) reference(n *parse.IdentifierNode) (translate.Use, bool) {
	if uses := t.within(t.span(n)); len(uses) == 1 && uses[0].At == t.span(n) {
		return uses[0], true
	}
	return translate.Use{}, false
}

// A piece is either text or a reference.
type piece struct {
	text string
	use  *translate.Use
}

// pieces splits a span of the template at its references.
func (t *translator) pieces(at translate.Span) []piece {
	var pieces []piece
	for _, use := range t.within(at) {
		pieces = append(pieces, piece{text: t.req.Text[at.From:use.At.From]}, piece{use: &use})
		at.From = use.At.To
	}
	pieces = append(pieces, piece{text: t.req.Text[at.From:at.To]})
	return slices.DeleteFunc(pieces, func(p piece) bool { return p == piece{} })
}
