package spec

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const masked = "‹masked›"

var (
	credentialKey  = regexp.MustCompile(`(^|_)(password|passphrase|secret|token|api_key|access_key|connection_string)s?$|^keys$`)
	credentialName = regexp.MustCompile(`(?i)assertion|auth|cookie|credential|key|passw|secret|session|signature|token`)

	// harmless finds what stays of a credential: its scheme, and references and actions.
	harmless = regexp.MustCompile(`(?s)^(?:Bearer|Basic) |\{\{.*?\}\}`)
	// The second group of each is a part of a URL that may be a credential.
	userInfo   = regexp.MustCompile(`(://)([^/?#]+)(@)`)
	queryValue = regexp.MustCompile(`([?&][^=&#{]*=)((?:\{\{.*?\}\}|[^&#])+)()`)
)

// Show returns the spec as the lines of one YAML document, with references as
// they were written. It has no comments, and no credential that was written out.
func (s *Spec) Show() []string {
	text, err := yaml.Dump(s.Origins[0].Parent.show(s), yaml.WithLineWidth(-1))
	if err != nil {
		panic(err) // the nodes are ours, and their text is UTF-8
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// show leaves out the keys that were not decoded.
func (o *Origin) show(s *Spec) *yaml.Node {
	y := o.node.show()
	if o.node.kind == scalarNode {
		if text := o.publicText(s); text != y.Value {
			y.Value, y.Tag = text, "!!str"
		}
		return y
	}
	if _, verbatim := o.Field.(*settings.JSON); verbatim {
		return o.node.showAll()
	}
	named := o.node.kind == mapping && !IsMap(reflect.TypeOf(o.Field).Elem())
	for _, child := range o.Children {
		if named {
			y.Content = append(y.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: child.Key.Name})
		}
		y.Content = append(y.Content, child.show(s))
	}
	return y
}

// show returns n without what it holds.
func (n *node) show() *yaml.Node {
	switch n.kind {
	case sequence:
		return &yaml.Node{Kind: yaml.SequenceNode}
	case mapping:
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: n.tag, Value: n.text}
}

func (n *node) showAll() *yaml.Node {
	y := n.show()
	for _, item := range n.items {
		y.Content = append(y.Content, item.showAll())
	}
	for _, e := range n.entries {
		y.Content = append(y.Content, e.key.showAll(), e.value.showAll())
	}
	return y
}

// publicText returns a scalar's text, less what may be a credential.
func (o *Origin) publicText(s *Spec) string {
	text := o.node.text
	for _, use := range slices.Backward(o.Uses) {
		if use.Default != "" && s.IsCredential(use.Ref) {
			use.Default = masked
			text = text[:use.At.From] + use.String() + text[use.At.To:]
		}
	}
	switch {
	case o.Key.Fixed:
	case o.isCredential() || o.holdsSecret():
		return maskLiterals(text)
	case o.Key.Is == "url" || o.Key.Name == "endpoint":
		for _, part := range []*regexp.Regexp{userInfo, queryValue} {
			text = part.ReplaceAllStringFunc(text, func(found string) string {
				groups := part.FindStringSubmatch(found)
				return groups[1] + maskLiterals(groups[2]) + groups[3]
			})
		}
	}
	return text
}

func (o *Origin) isCredential() bool {
	if o.Key.Is == "header" || o.Key.Name == "params" {
		return credentialName.MatchString(strings.TrimPrefix(o.Path, o.Parent.Path)) || o.Parent.Parent.Key.Name == "otel"
	}
	return o.Key.Is == "credential" || credentialKey.MatchString(o.Key.Name)
}

func maskLiterals(text string) string {
	var b strings.Builder
	done := 0
	for _, at := range append(harmless.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if literal := text[done:at[0]]; literal == "" || literal == ":" {
			b.WriteString(literal)
		} else {
			b.WriteString(masked)
		}
		b.WriteString(text[at[0]:at[1]])
		done = at[1]
	}
	return b.String()
}
