// Package reference describes the keys of package settings, as a page for people and as a schema for editors.
package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const preamble = `# Keys

<!-- Written from runtime/settings by make golden. -->

Every key of ` + "`hikyaku.yaml`" + `. **Bold** keys are required. A key marked † decides what is
compiled, so it cannot hold a reference. [Specs](spec.md) has the syntax of values.
`

// Markdown returns the page.
func Markdown() string {
	w := &pageWriter{queue: []reflect.Type{reflect.TypeFor[settings.Spec]()}}
	w.WriteString(preamble)
	for i := 0; i < len(w.queue); i++ {
		t := w.queue[i]
		fmt.Fprintf(w, "\n## %s\n", t.Name())
		w.table(t)
		if slices.Contains([]string{"Source", "Destination", "Store"}, t.Name()) {
			w.drivers(t)
		} else if catalog.Types.For(t) != nil {
			w.WriteString("\nIt also takes the keys of its [type of destination](#destination).\n")
		}
	}
	return w.String()
}

type pageWriter struct {
	strings.Builder
	queue []reflect.Type // the structs that have a section, or are owed one
}

func (w *pageWriter) drivers(t reflect.Type) {
	var order []reflect.Type
	titles := map[reflect.Type][]string{}
	for _, d := range append(slices.Clip(catalog.Types.For(t)), catalog.Types.For(t).Plugged("a plugin's type")) {
		if titles[d.Settings] == nil {
			order = append(order, d.Settings)
		}
		titles[d.Settings] = append(titles[d.Settings], strings.TrimSpace(d.Type+" "+d.Mode))
	}
	for _, keys := range order {
		if spec.Keys(keys) == nil {
			continue
		}
		fmt.Fprintf(w, "\n### %s: %s\n", t.Name(), strings.Join(titles[keys], ", "))
		w.table(keys)
	}
}

func (w *pageWriter) table(t reflect.Type) {
	w.WriteString("\n| Key | Value | Meaning |\n|---|---|---|\n")
	for _, k := range spec.Keys(t) {
		name := "`" + k.Name + "`"
		if k.Required {
			name = "**" + name + "**"
		}
		if k.Fixed {
			name += " †"
		}
		doc := strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(spec.Doc(k))
		fmt.Fprintf(w, "| %s | %s | %s |\n", name, w.describe(k, k.Field.Type), doc)
	}
}

var scalars = map[reflect.Type]string{
	reflect.TypeFor[bool]():              "boolean",
	reflect.TypeFor[int]():               "integer",
	reflect.TypeFor[float64]():           "number",
	reflect.TypeFor[string]():            "text",
	reflect.TypeFor[time.Duration]():     "duration",
	reflect.TypeFor[settings.Size]():     "size",
	reflect.TypeFor[settings.Percent]():  "share",
	reflect.TypeFor[settings.JSON]():     "mapping",
	reflect.TypeFor[settings.CEL]():      "[CEL](cel.md)",
	reflect.TypeFor[settings.JQ]():       "[jq](jq.md)",
	reflect.TypeFor[settings.Template](): "[template](templates.md)",
}

func (w *pageWriter) describe(k spec.Key, t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return w.describe(k, t.Elem())
	case spec.IsMap(t):
		return "map of " + w.describe(k, t.Elem().Field(1).Type)
	case t.Kind() == reflect.Slice:
		return "list of " + w.describe(k, t.Elem())
	case len(k.Enum) > 0:
		return "`" + strings.Join(k.Enum, "`, `") + "`"
	case scalars[t] != "":
		return scalars[t]
	}
	if !slices.Contains(w.queue, t) {
		w.queue = append(w.queue, t)
	}
	return fmt.Sprintf("[%s](#%s)", t.Name(), strings.ToLower(t.Name()))
}
