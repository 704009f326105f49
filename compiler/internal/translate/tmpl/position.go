package tmpl

import (
	"iter"
	"regexp"
	"strings"
	"text/template/parse"

	"github.com/hikyakuc/hikyakuc/internal/escape"
)

// positions is a set of escape.Position. It is empty for code that never runs.
type positions uint16

func setOf(all ...escape.Position) (s positions) {
	for _, p := range all {
		s |= 1 << p
	}
	return s
}

func (s positions) has(p escape.Position) bool { return s&setOf(p) != 0 }

func (s positions) within(all ...escape.Position) bool { return s&^setOf(all...) == 0 }

func (s positions) all() iter.Seq[escape.Position] {
	return func(yield func(escape.Position) bool) {
		for p := range escape.Query + 1 {
			if s.has(p) && !yield(p) {
				return
			}
		}
	}
}

// A spot is a point in the template that several routes may reach.
type spot struct {
	offset int
	role   role
}

type role uint8

const (
	beforeOutput role = iota // of an action or reference
	loopStart
	loopEnd
	treeStart
	treeEnd
)

func firstPosition(place Place) escape.Position {
	switch place {
	case URL:
		return escape.Start
	case JSONBody:
		return escape.Bare
	}
	return escape.Plain
}

// settlePlace returns the place that decides the escaping, given what the spec declares.
func (t *translator) settlePlace(declared Place) Place {
	switch own := t.ownText(""); {
	case declared >= FormBody && declared <= CSVBody && strings.TrimSpace(own) == "":
		return Text // one value is the whole document
	case declared != Body:
		return declared
	case jsonShape.MatchString(own), bracketShape.MatchString(own) && !severalBrackets.MatchString(own):
		return JSONBody
	case formShape.MatchString(own):
		return FormBody
	case markupShape.MatchString(own):
		return MarkupBody
	}
	return Text
}

var (
	// jsonShape matches text that opens an object with a key, or that is wrapped
	// in brackets and has nothing but JSON before its first string.
	jsonShape = regexp.MustCompile(`(?s)^\s*(\{\s*"|[\[{]([\s\[\]{},:0-9.eE+-]|true|false|null)*".*[\]}]\s*$)`)
	// bracketShape matches JSON that has no string, unless severalBrackets shows it to be a line such as "[a] [b]".
	bracketShape    = regexp.MustCompile(`^\s*[\[{]([\s\[\]{},:0-9.eE+-]|true|false|null)*[\]}]\s*$`)
	severalBrackets = regexp.MustCompile(`^[^,]*\][^,]*\[`)
	formShape       = regexp.MustCompile(`^[\w.\[\]-]+=[^\s&]*(&[\w.\[\]-]+=[^\s&]*)+\s*$`)
	markupShape     = regexp.MustCompile(`(?s)^\s*<[?!A-Za-z].*(</[\w:.-]+>|/>)\s*$`)
)

// ownText returns the text of all branches, with filler for actions and
// references, and with each defined template where it is first called.
func (t *translator) ownText(filler string) string {
	var text strings.Builder
	seen := map[string]bool{mainTree: true}
	var visit func(parse.Node)
	visit = func(n parse.Node) {
		switch n := n.(type) {
		case *parse.ActionNode:
			text.WriteString(filler)
		case *parse.TextNode:
			for _, p := range t.pieces(t.span(n)) {
				text.WriteString(p.text)
				if p.use != nil {
					text.WriteString(filler)
				}
			}
		case *parse.TemplateNode:
			if tree := t.trees[n.Name]; tree != nil && !seen[n.Name] {
				seen[n.Name] = true
				inspect(tree.Root, visit)
			}
		}
	}
	inspect(t.trees[mainTree].Root, visit)
	return text.String()
}

// A follower finds the positions that each spot can be reached in. The sets
// only grow, so it goes over the template until none does.
type follower struct {
	*translator
	found      map[spot]positions
	grew       bool
	broke      spot // where break goes
	continued  spot
	hasSubject bool
}

func (t *translator) follow(first escape.Position) map[spot]positions {
	f := follower{translator: t, found: map[spot]positions{}, hasSubject: strings.Contains(t.req.Text, ".subject")}
	for f.reach(treeSpot(t.trees[mainTree], treeStart), setOf(first)); f.grew; {
		f.grew = false
		for _, tree := range t.trees {
			f.reach(treeSpot(tree, treeEnd), f.list(tree.Root, f.found[treeSpot(tree, treeStart)]))
		}
	}
	for at, s := range f.found {
		if at.role == beforeOutput && (first == escape.Start || s.has(escape.Bare) && s.has(escape.Quoted)) {
			t.tracks = true
		}
	}
	return f.found
}

func treeSpot(tree *parse.Tree, r role) spot {
	if tree.Name == mainTree {
		return spot{-1, r}
	}
	return spot{int(tree.Root.Pos), r}
}

func (f *follower) reach(at spot, s positions) positions {
	if s&^f.found[at] != 0 {
		f.found[at] |= s
		f.grew = true
	}
	return f.found[at]
}

func (f *follower) list(list *parse.ListNode, s positions) positions {
	if list != nil {
		for _, n := range list.Nodes {
			s = f.node(n, s)
		}
	}
	return s
}

func (f *follower) node(n parse.Node, s positions) positions {
	switch n := n.(type) {
	case *parse.TextNode:
		for _, p := range f.pieces(f.span(n)) {
			if p.use != nil {
				f.reach(spot{p.use.At.From, beforeOutput}, s)
			}
			s = advance(s, p.after)
		}
	case *parse.ActionNode:
		if len(n.Pipe.Decl) == 0 {
			f.reach(spot{int(n.Pos), beforeOutput}, s)
			return advance(s, func(p escape.Position) positions { return f.afterAction(n, p) })
		}
	case *parse.IfNode, *parse.WithNode:
		return f.list(branchOf(n).List, s) | f.list(branchOf(n).ElseList, s)
	case *parse.RangeNode:
		return f.loop(n, s)
	case *parse.BreakNode:
		f.reach(f.broke, s)
		return 0
	case *parse.ContinueNode:
		f.reach(f.continued, s)
		return 0
	case *parse.TemplateNode:
		if tree := f.trees[n.Name]; tree != nil && s != 0 {
			f.reach(treeSpot(tree, treeStart), s)
			return f.found[treeSpot(tree, treeEnd)]
		}
	}
	return s
}

func (f *follower) loop(n *parse.RangeNode, s positions) positions {
	start, end := spot{int(n.Pos), loopStart}, spot{int(n.Pos), loopEnd}
	broke, continued := f.broke, f.continued
	f.broke, f.continued = end, start
	again := f.reach(start, f.list(n.List, s|f.found[start]))
	f.continued = continued
	empty := f.list(n.ElseList, s)
	f.broke = broke
	return f.reach(end, again|empty)
}

func advance(s positions, step func(escape.Position) positions) (next positions) {
	for p := range s.all() {
		next |= step(p)
	}
	return next
}

func (p piece) after(at escape.Position) positions {
	switch {
	case p.use == nil:
		return setOf(at.After(p.text))
	case at >= escape.Start && at <= escape.Host:
		return setOf(escape.Opened)
	}
	return setOf(at)
}

func (f *follower) afterAction(n *parse.ActionNode, at escape.Position) positions {
	switch at {
	case escape.Bare:
		if punctuation, ok := ownPunctuation(n); ok {
			return setOf(at.After(punctuation))
		}
	case escape.Start:
		return setOf(escape.Opened)
	case escape.Colon, escape.Slash: // it depends on whether the action prints anything
		return setOf(at, at.After("x"))
	case escape.Host:
		if f.hasSubject {
			return setOf(at, escape.Path)
		}
	}
	return setOf(at)
}

// lastCommand returns the command that gives a pipeline its value, looking through parentheses.
func lastCommand(pipe *parse.PipeNode) *parse.CommandNode {
	last := pipe.Cmds[len(pipe.Cmds)-1]
	if inner, ok := last.Args[0].(*parse.PipeNode); ok {
		return lastCommand(inner)
	}
	return last
}

// ownPunctuation returns the text of an action that is a literal of JSON's punctuation alone, such as {{","}}.
func ownPunctuation(n *parse.ActionNode) (string, bool) {
	literal, ok := lastCommand(n.Pipe).Args[0].(*parse.StringNode)
	if !ok || literal.Text == "" || strings.Trim(literal.Text, " \t\r\n,:[]{}\"") != "" {
		return "", false
	}
	return literal.Text, true
}
