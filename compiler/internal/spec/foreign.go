package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	// nearReference finds what was probably meant as a reference and is not one.
	nearReference = regexp.MustCompile(`\{\{\s*\.?(?i:env|secrets?)[.:][^{}]*\}\}`)
	// shellVariable finds ${NAME}, ${NAME:-TEXT} and $(NAME), as in Compose, Benthos, Vector and Kubernetes.
	shellVariable = regexp.MustCompile(`\$\{(?:env:)?([A-Za-z_]\w*)(?::?-([^{}]*)|:([^{}?]*)|:?\?[^{}]*)?\}|\$\(([A-Z_][A-Z0-9_]*)\)`)
	bareVariable  = regexp.MustCompile(`(?:^|[\s/:@=])(\$([A-Z][A-Z0-9_]+))\b`)
	// workflowReference finds the spelling of GitHub Actions, which would be a dollar sign and then a value.
	workflowReference = regexp.MustCompile(`\$\{\{(?:\s+env|\s*secrets)\.\w+\s*\}\}`)
	interpolation     = regexp.MustCompile(`\$\{![^{}]*\}`)
	secretReference   = regexp.MustCompile(`^(?:env:\w+|(?:file|vault)://.*)$`)
	anyAction         = regexp.MustCompile(`\{\{-?\s*[.$(A-Za-z][^{}]*\}\}`)
	messageAction     = regexp.MustCompile(`\{\{-?\s*(?:\w+ )?\.(?:json|id|source|subject|headers|attributes|bodyText|receivedAt)\b[^{}]*\}\}`)
	timePattern       = regexp.MustCompile(`%[YmdFH](?:[^0-9A-Za-z]|$)`)
)

// withoutActions returns the text of o with # in place of its references, and of a template's actions.
func withoutActions(o *Origin, isTemplate bool) string {
	text := o.Text
	for _, use := range o.Uses {
		text = text[:use.At.From] + strings.Repeat("#", use.At.To-use.At.From) + text[use.At.To:]
	}
	if isTemplate { // what is inside an action is the template's own business
		text = templateAction.ReplaceAllStringFunc(text, func(action string) string {
			if nearReference.MatchString(action) {
				return action
			}
			return strings.Repeat("#", len(action))
		})
	}
	return text
}

// foreignSyntax reports the first thing in a scalar of a type that looks as if
// it will be replaced, and would stay as written.
func (d *decoder) foreignSyntax(o *Origin, t reflect.Type) bool {
	if strings.HasPrefix(o.Path, "secrets") { // where ${NAME} is ours
		return false
	}
	isTemplate, isOptions := t == reflect.TypeFor[settings.Template](), t == reflect.TypeFor[settings.JSON]()
	isProgram := t == reflect.TypeFor[settings.CEL]() || t == reflect.TypeFor[settings.JQ]()
	text := withoutActions(o, isTemplate)
	report := func(at []int, fault, help string) bool {
		problem := o.Report(d.diags, diag.Error, o.Within(translate.Span{From: at[0], To: at[1]}), "%s", fault)
		problem.Help = help
		return true
	}
	stays := func(at []int, help string) bool {
		return report(at, o.Text[at[0]:at[1]]+" is not a reference, and would stay as written", help)
	}
	isSecret := o.holdsSecret()
	isPlace := isSecret || slices.Contains([]string{"header", "url", "address", "host", "file"}, o.Key.Is)

	if at := workflowReference.FindStringIndex(o.Text); at != nil {
		return report(at, "the $ would stay in front of the value", "remove it")
	}
	if at := nearReference.FindStringIndex(text); at != nil {
		return stays(at, `write {{env.NAME}}, {{env.NAME:-TEXT}} or {{secrets.NAME}}; a name is letters, digits and underscores, and TEXT holds no quote, brace or backslash`)
	}
	if m := shellVariable.FindStringSubmatchIndex(text); m != nil {
		group := func(n int) string { return text[max(m[2*n], 0):max(m[2*n+1], 0)] }
		return stays(m, referenceHelp(cmp.Or(group(1), group(4)), cmp.Or(group(2), group(3)), isSecret))
	}
	if m := bareVariable.FindStringSubmatchIndex(text); m != nil && isPlace {
		return stays(m[2:], referenceHelp(text[m[4]:m[5]], "", isSecret))
	}
	if at := secretReference.FindStringIndex(text); at != nil && isSecret {
		return stays(at, `declare it under secrets, and write "{{secrets.NAME}}"`)
	}
	if at := interpolation.FindStringIndex(text); at != nil {
		help := "this key cannot depend on the message"
		if isTemplate {
			help = `write a template's action, such as {{.json.id}} or {{index .attributes "kafka.key"}}`
		}
		return report(at, o.Text[at[0]:at[1]]+" would stay as written", help)
	}
	if at := messageAction.FindStringIndex(text); at != nil && isProgram {
		return report(at, o.Label()+" is not a template, so this would stay as written", "read the field as msg.json.id in CEL, or as .id in jq")
	}
	if at := anyAction.FindStringIndex(text); at != nil && !isTemplate && !isProgram && !isOptions {
		return report(at, o.Label()+" is not a template, so this would stay as written",
			"it is the same for every message, and can hold only {{env.NAME}} and {{secrets.NAME}}")
	}
	if at := timePattern.FindStringIndex(text); at != nil && (o.Key.Is == "file" || o.Key.Holder == reflect.TypeFor[settings.BucketOutput]()) {
		help := "a file has one name for as long as the relay runs"
		if isTemplate {
			help = `write {{.receivedAt.Format "2006-01-02"}}`
		}
		return report([]int{at[0], at[0] + 2}, o.Text[at[0]:at[0]+2]+" would stay as written, and not become a date", help)
	}
	if strings.HasPrefix(text, "~/") && o.Key.Is == "file" {
		return report([]int{0, 1}, "~ would be a folder of that name", "write {{env.HOME}}")
	}
	return false
}

var templateAction = regexp.MustCompile("(?s)\\{\\{(?:\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|.)*?\\}\\}")

func referenceHelp(name, fallback string, isSecret bool) string {
	switch {
	case isSecret:
		return fmt.Sprintf("write {{secrets.%[1]s}}, and declare it under secrets as %[1]s: env:%[1]s; or write {{env.%[1]s}}", name)
	case fallback != "":
		return fmt.Sprintf("write {{env.%s:-%s}}, in quotes", name, fallback)
	}
	return fmt.Sprintf("write {{env.%s}}, in quotes", name)
}
