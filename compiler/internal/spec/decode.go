package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A decoder fills settings from nodes.
type decoder struct {
	types      Types
	spec       *Spec
	diags      *diag.List
	hasPlugins bool
}

// child decodes n into v, as a part of parent.
func (d *decoder) child(parent *Origin, k Key, step string, keyAt diag.Pos, n *node, v reflect.Value) {
	if k.MayBeFile() && n.get("file") != nil {
		n = d.textOfFile(k, n)
	} else if k.MayBeFile() && namesFile(n) {
		d.diags.Errorf(n.at, "%s would be the text %q, not what that file holds", k.Name, n.text).Helpf("write %s: {file: %s}", k.Name, n.text)
		n = &node{at: n.at, tag: reported}
	}
	if v.Type() == reflect.TypeFor[*settings.Parse]() && n.kind == scalarNode && n.tag != reported { // short for {format: NAME}
		n = &node{kind: mapping, at: n.at, entries: []entry{{key: &node{kind: scalarNode, at: n.at, text: "format"}, value: n}}}
	}
	o := &Origin{
		Field: v.Addr().Interface(), Key: k, Path: strings.TrimPrefix(parent.Path+step, "."), Parent: parent,
		Kind: parent.Kind, Name: parent.Name, At: n.at, KeyAt: keyAt, node: n,
	}
	d.spec.Origins, d.spec.byField[o.Field] = append(d.spec.Origins, o), o
	parent.Children = append(parent.Children, o)
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
		d.spec.byField[v.Addr().Interface()] = o
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[settings.JSON]():
		d.json(o, v)
	case IsMap(t):
		d.mapping(o, v)
	case t.Kind() == reflect.Slice:
		d.list(o, v)
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[settings.Template]():
		d.object(o, v)
	case d.expect(o, scalarNode):
		d.scalar(o, v)
	}
}

// textOfFile returns the text that {file: PATH} stands for, less the line break that ends a file.
func (d *decoder) textOfFile(k Key, n *node) *node {
	path, failed := n.get("file"), &node{at: n.at, tag: reported}
	if len(n.entries) > 1 || path.kind != scalarNode || strings.Contains(path.text, "{{") {
		d.diags.Errorf(n.at, "%s must be text, or {file: PATH} with a plain path and no other key", k.Name)
		return failed
	}
	f, err := d.spec.ReadText(Beside(path.at.File, path.text), "read for", path.at, d.diags)
	if err == nil && f != nil && strings.TrimSpace(f.Text) == "" {
		err = fmt.Errorf("%s is empty", f.Name)
	}
	if err != nil {
		d.diags.Errorf(path.at, "%s: %v", k.Name, err)
	}
	if err != nil || f == nil {
		return failed
	}
	text := strings.TrimSuffix(f.Text, "\n")
	return &node{kind: scalarNode, tag: "!!str", text: text, isFile: true, at: diag.Pos{File: f, To: len(text)}}
}

func (d *decoder) expect(o *Origin, want kind) bool {
	n := o.node
	if o.Invalid = n.kind != want || n.tag == reported; !o.Invalid || n.tag == reported {
		return !o.Invalid
	}
	problem := o.Errorf(d.diags, "%s must be %v, not %v", o.subject(), want, n.kind)
	switch {
	case want == sequence && n.kind == scalarNode:
		problem.Helpf("write [%s]", n.text)
	case want == sequence && n.kind == mapping && len(n.entries) > 0 && n.entries[0].value.kind == mapping && o.Parent.Parent == nil:
		problem.Helpf("start each item with a dash, as in - name: %s", n.entries[0].key.text)
	case want == sequence && n.kind == mapping:
		problem.Helpf("start each item with a dash")
	case want == scalarNode && n.kind != null:
		problem.Help = cmp.Or(shapeAdvice(o), `quote text that starts with { or [, or holds ": "`)
	}
	return false
}

// subject names o at the start of a sentence.
func (o *Origin) subject() string {
	if strings.HasSuffix(o.Path, "]") {
		return "an item of " + o.Label()
	}
	return o.Label()
}

// keyNames lists the keys of a settings struct.
func keyNames(t reflect.Type) string {
	var names []string
	for _, k := range Keys(t) {
		names = append(names, k.Name)
	}
	return strings.Join(names, ", ")
}

func (d *decoder) list(o *Origin, v reflect.Value) {
	if !d.expect(o, sequence) {
		return
	}
	if o.Key.Required && len(o.node.items) == 0 {
		o.Errorf(d.diags, "%s must not be empty", o.Key.Name)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(o.node.items), len(o.node.items)))
	for i, item := range o.node.items {
		d.child(o, o.Key, fmt.Sprintf("[%d]", i), item.at, item, v.Index(i))
	}
}

func (d *decoder) mapping(o *Origin, v reflect.Value) {
	if !d.expect(o, mapping) {
		return
	}
	nameKey := Key{Name: "a key in " + o.Key.Name, Fixed: o.Key.Fixed, Required: true}
	if o.Key.Is == "header" {
		nameKey.Is = "token"
	}
	v.Set(reflect.MakeSlice(v.Type(), len(o.node.entries), len(o.node.entries)))
	for i, e := range o.node.entries {
		name := *e.key
		name.kind = scalarNode // a key such as null is text too
		d.child(o, nameKey, "", e.key.at, &name, v.Index(i).Field(0))
		d.child(o, o.Key, "."+e.key.text, e.key.at, e.value, v.Index(i).Field(1))
	}
}

func (d *decoder) object(o *Origin, v reflect.Value) {
	if o.node.kind == scalarNode && o.node.tag != reported {
		o.Invalid = true
		o.Errorf(d.diags, "%s must be %v, not %v", o.subject(), mapping, scalarNode).Helpf("its keys are %s", keyNames(v.Type()))
		return
	}
	if !d.expect(o, mapping) {
		return
	}
	d.nameOwner(o, v.Type())
	known := d.fields(o, v, Keys(v.Type()))
	table := d.types.For(v.Type())
	driver, chosen := d.driver(o, table)
	if chosen {
		own := reflect.New(driver.Settings)
		v.FieldByName("Driver").Set(own)
		d.spec.byField[own.Interface()] = o
		known = append(known, d.fields(o, own.Elem(), Keys(driver.Settings))...)
	}
	misspelt := map[string]bool{}
	for _, e := range o.node.entries {
		if !slices.Contains(known, e.key.text) && (chosen || table == nil || o.node.get("type") == nil) {
			if meant := d.strayKey(o, e.key, known, table, driver); meant != "" {
				misspelt[meant], o.Misspelt = true, true
			}
		}
	}
	required := Keys(v.Type())
	if chosen {
		required = slices.Concat(required, Keys(driver.Settings))
	}
	for _, k := range required {
		if k.Required && o.node.get(k.Name) == nil && !misspelt[k.Name] {
			o.Report(d.diags, diag.Error, o.node.start(), "missing key %q%s", k.Name, o.within())
		}
	}
}

// start is the position that stands for a whole mapping: its first key.
func (n *node) start() diag.Pos {
	if len(n.entries) > 0 {
		return n.entries[0].key.at
	}
	return n.at
}

// within says which nested mapping a key is in, where the owner alone would not.
func (o *Origin) within() string {
	if o.Parent == nil || o.Kind != o.Parent.Kind {
		return ""
	}
	return " in " + o.Key.Name
}

// nameOwner makes a source, destination or the like the owner of all inside it.
func (d *decoder) nameOwner(o *Origin, t reflect.Type) {
	if o.Kind != "" || o.Parent == nil {
		return
	}
	o.Kind = o.Key.Name
	if strings.HasSuffix(o.Path, "]") {
		o.Kind = strings.ToLower(t.Name())
		if name := o.node.get("name"); name != nil {
			o.Name = name.text
		}
	}
	o.At = o.node.start()
}

// safeguards are the keys that do harm by being absent, so that one with nothing after its colon is a mistake.
var safeguards = []string{"client_ca_file", "dedupe", "filter", "oauth2", "ordering", "sasl", "sign", "tls", "when"}

// fields decodes the keys that are set, in the order written, and returns the names of all.
func (d *decoder) fields(o *Origin, v reflect.Value, keys []Key) (names []string) {
	for _, k := range keys {
		names = append(names, k.Name)
	}
	for _, e := range o.node.entries {
		if i := slices.Index(names, e.key.text); i >= 0 && e.value.kind != null {
			d.child(o, keys[i], "."+e.key.text, e.key.at, e.value, v.FieldByIndex(keys[i].Field.Index))
		} else if i >= 0 && slices.Contains([]string{e.key.text, o.Key.Name}, "auth") { // as when its lines are commented out
			o.Report(d.diags, diag.Error, e.key.at, "%s has no value, which would switch a check off", e.key.text).Helpf("fill it in, or remove the key")
		} else if i >= 0 && e.value.text == "" && slices.Contains(safeguards, e.key.text) {
			o.Report(d.diags, diag.Error, e.key.at, "%s has no value, which would switch it off", e.key.text).Helpf("fill it in, or remove the key")
		}
	}
	return names
}

// driver returns the row of table that the keys type and mode choose.
func (d *decoder) driver(o *Origin, table TypeList) (DriverType, bool) {
	typ := o.node.get("type")
	if table == nil || typ == nil || typ.kind != scalarNode || strings.Contains(typ.text, "{{") {
		return DriverType{}, false
	}
	modes := table.Modes(typ.text)
	switch mode := o.node.get("mode"); {
	case len(modes) == 0 && d.hasPlugins:
		if near, ok := diag.Nearest(typ.text, table.Names()); ok && o.node.get("options") == nil {
			o.Report(d.diags, diag.Warning, typ.at, "type %q is taken to be a plugin's", typ.text).Helpf("did you mean %q?", near)
		}
		return table.Plugged(typ.text), true
	case len(modes) == 0 && len(slices.Concat(d.types.Sources, d.types.Destinations).Modes(typ.text)) > 0:
		o.Report(d.diags, diag.Error, typ.at, "type %s cannot be a %s", typ.text, table.side()).
			Helpf("choose from %s", strings.Join(table.Names(), ", "))
	case len(modes) == 0:
		help := diag.DidYouMean(typ.text, table.Names())
		if ours := typeHabits[typ.text]; len(table.Modes(ours)) > 0 {
			help = fmt.Sprintf("did you mean %q?", ours)
		} else if _, near := diag.Nearest(typ.text, table.Names()); !near {
			help = "choose from " + strings.Join(table.Names(), ", ") + "; or declare under plugins one that adds this type"
		}
		o.Report(d.diags, diag.Error, typ.at, "unknown %s type %q", table.side(), typ.text).Help = help
	case mode != nil && mode.text != "" && table.side() == "source":
		if i := slices.IndexFunc(modes, func(m DriverType) bool { return m.Mode == mode.text }); i >= 0 {
			return modes[i], true
		}
		if slices.Contains([]string{"listen", "poll", "subscribe"}, mode.text) {
			o.Report(d.diags, diag.Error, mode.at, "type %s has no mode %s", typ.text, mode.text)
		}
	case len(modes) > 1 && o.node.get("url") != nil && o.node.get("listen") == nil:
		return modes[1], true
	default:
		return modes[0], true
	}
	return DriverType{}, false
}

// strayKey reports a key that its mapping does not have, and returns the key that may be meant.
func (d *decoder) strayKey(o *Origin, key *node, known []string, table TypeList, driver DriverType) string {
	if meant := habitualKey(key.text, known); meant != "" {
		o.Report(d.diags, diag.Error, key.at, "unknown key %q%s", key.text, o.within()).Helpf("did you mean %q?", meant)
		return meant
	}
	var elsewhere []string
	for _, other := range table {
		if slices.ContainsFunc(Keys(other.Settings), func(k Key) bool { return k.Name == key.text }) {
			elsewhere = append(elsewhere, strings.TrimSpace(other.Type+" "+other.Mode))
		}
	}
	if elsewhere != nil && driver.Type == "" {
		return "" // the missing type is the fault
	}
	if elsewhere != nil {
		severity, format := diag.Warning, "%s has no effect on type %s"
		if slices.Contains(RefusedElsewhere, key.text) {
			severity, format = diag.Error, "%s cannot be used with type %s"
		}
		o.Report(d.diags, severity, key.at, format, key.text, strings.TrimSpace(driver.Type+" "+driver.Mode)).
			Help = cmp.Or(adviceFor(o, key.text), "it is a key of "+strings.Join(elsewhere, ", "))
		return ""
	}
	if key.text == "options" && driver.Type != "" {
		o.Report(d.diags, diag.Error, key.at, "options cannot be used with type %s", driver.Type).Helpf("it is for the types that plugins add")
		return ""
	}
	problem := o.Report(d.diags, diag.Error, key.at, "unknown key %q%s", key.text, o.within())
	problem.Help = diag.DidYouMean(key.text, known)
	meant, near := diag.Nearest(key.text, known)
	if !near && driver.Type != "" {
		problem.Help = cmp.Or(driverKeyHelp(key.text, driver), problem.Help)
	}
	problem.Help = cmp.Or(adviceFor(o, key.text), problem.Help, "choose from "+strings.Join(known, ", "))
	if typ := cmp.Or(typeHabits[key.text], key.text); driver.Type == "" && len(table.Modes(typ)) > 0 {
		problem.Helpf("write type: %s, with its keys beside it", typ)
		return "type"
	}
	if strings.Contains(key.text, "\u00a0") {
		problem.Helpf("it holds a no-break space (U+00A0); use plain spaces")
	}
	return meant
}

// driverKeyHelp names the block of the driver that has the key, or else lists the driver's own keys.
func driverKeyHelp(key string, driver DriverType) string {
	var own []string
	for _, k := range Keys(driver.Settings) {
		block := k.Field.Type
		if block.Kind() == reflect.Pointer {
			block = block.Elem()
		}
		if block.Kind() == reflect.Struct && slices.ContainsFunc(Keys(block), func(inner Key) bool { return inner.Name == key }) {
			return "it belongs under " + k.Name
		}
		own = append(own, k.Name)
	}
	if own == nil {
		return ""
	}
	return fmt.Sprintf("type %s adds the keys %s", driver.Type, strings.Join(own, ", "))
}
