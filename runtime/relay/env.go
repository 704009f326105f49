package relay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// An Env supplies the values that a spec leaves until start. Its parsing
// methods take the path of the key that they serve and never fail: they note
// the problem, so that the relay can name every one before it exits.
type Env struct {
	source   secretref.Environment
	secrets  map[string]string
	masker   *secret.Masker
	unset    []string // variables that were asked for in vain
	problems []error
	// A reload compares these: every variable read, and by key, what only a restart can change.
	vars, fixed map[string]string
}

// options are the relay's flags, or what a service gives it.
type options struct {
	envFile string
	env     map[string]string // nil for the process's own
	vars    map[string]string
}

// describe resolves p's secrets, teaching them to masker, and describes the relay.
func describe(p Program, o options, masker *secret.Masker) (Config, *Env) {
	env := &Env{
		source: secretref.Environment{Given: o.env, Vars: o.vars, Providers: map[string]secretref.Provider{}}, masker: masker,
		secrets: map[string]string{}, vars: map[string]string{}, fixed: map[string]string{},
	}
	for _, provider := range p.Providers {
		env.source.Providers[provider.Scheme] = provider.Fetch
	}
	if o.envFile != "" {
		var err error
		if env.source.File, err = secretref.ReadEnvFile(o.envFile); err != nil {
			env.note("--env-file", err)
		}
	}
	for _, s := range p.Secrets {
		text, err := env.source.Resolve(s.Value)
		env.note("secret "+s.Name, err)
		env.secrets[s.Name] = text
		masker.Add(s.Name, text)
	}
	config := p.Describe(env)
	if len(env.unset) > 0 {
		env.problems = append(env.problems, fmt.Errorf("not set in the environment: %s", strings.Join(env.unset, ", ")))
	}
	return config, env
}

func (e *Env) note(key string, err error) {
	if err != nil {
		e.problems = append(e.problems, fmt.Errorf("%s: %w", key, err))
	}
}

// fix is note for a value that a reload cannot change.
func (e *Env) fix(key, text string, err error) {
	e.fixed[key] = text
	e.note(key, err)
}

// Var returns the value of {{env.name}}, which must be set, though it may be empty.
func (e *Env) Var(name string) string {
	text, ok := e.source.Lookup(name)
	e.vars[name] = text
	if !ok && !slices.Contains(e.unset, name) {
		e.unset = append(e.unset, name)
	}
	return text
}

// VarOr returns the value of {{env.name:-fallback}}.
func (e *Env) VarOr(name, fallback string) string { return cmp.Or(e.Lookup(name), fallback) }

// Credential keeps text, the value of a variable, out of all that the relay writes, as it does a secret.
func (e *Env) Credential(name, text string) string {
	e.masker.Add(name, text)
	return text
}

// Operand checks that the expression at key can work with text, the value of a
// variable. It needs a "number", a "boolean", or with "value", anything but nothing.
func (e *Env) Operand(key, name, text, needs string) string {
	kind := value.Retype(text).Kind()
	switch {
	case slices.Contains(e.unset, name):
	case text == "":
		e.note(key, fmt.Errorf("the variable %s is empty, and the expression needs a %s", name, needs))
	case needs == "number" && kind != value.KindNumber, needs == "boolean" && kind != value.KindBool:
		e.note(key, fmt.Errorf("the variable %s is not a %s, which the expression needs", name, needs))
	}
	return text
}

// Secret returns the value of {{secrets.name}}.
func (e *Env) Secret(name string) string { return e.secrets[name] }

// Key returns the first of names that is a declared secret or a variable with a
// value, and keeps it out of logs. It is empty if there is none.
func (e *Env) Key(names ...string) string {
	for _, name := range names {
		if text := cmp.Or(e.secrets[name], e.Lookup(name)); text != "" {
			e.masker.Add(name, text)
			return text
		}
	}
	return ""
}

// Lookup returns a variable that may well be unset.
func (e *Env) Lookup(name string) string {
	e.vars[name] = e.source.Getenv(name)
	return e.vars[name]
}

// Missing stops the relay from starting, saying what it needs.
func (e *Env) Missing(what string) {
	if !slices.ContainsFunc(e.problems, func(err error) bool { return err.Error() == what }) {
		e.problems = append(e.problems, modelNeed(what))
	}
}

// A modelNeed is something without which a model cannot be asked.
type modelNeed string

func (n modelNeed) Error() string { return string(n) }

// Bool parses true or false.
func (e *Env) Bool(key, text string) bool {
	b, err := scalar.Bool(text)
	e.fix(key, text, err)
	return b
}

// Int parses an integer from low to high.
func (e *Env) Int(key, text string, low, high int) int {
	n, err := scalar.Int(text, low, high)
	e.fix(key, text, err)
	return n
}

// Float parses a number from low to high.
func (e *Env) Float(key, text string, low, high float64) float64 {
	f, err := scalar.Float(text, low, high)
	e.fix(key, text, err)
	return f
}

// Percent parses a share.
func (e *Env) Percent(key, text string) settings.Percent {
	f, err := scalar.Percent(text)
	e.fix(key, text, err)
	return settings.Percent(f)
}

// Duration parses a duration.
func (e *Env) Duration(key, text string) time.Duration {
	d, err := scalar.Duration(text)
	e.fix(key, text, err)
	return d
}

// Size parses a byte count.
func (e *Env) Size(key, text string) settings.Size {
	n, err := scalar.Size(text)
	e.fix(key, text, err)
	return settings.Size(n)
}

// OneOf checks that text is among choices, or is empty and so means the default.
func (e *Env) OneOf(key, text string, choices ...string) string {
	if text != "" {
		e.fix(key, text, scalar.OneOf(text, choices))
	}
	return text
}

// NotEmpty checks that there is text.
func (e *Env) NotEmpty(key, text string) string {
	if text == "" {
		e.note(key, errors.New("must not be empty"))
	}
	return text
}

// File checks that text is the name of a file that the relay keeps open.
func (e *Env) File(key, text string) string {
	e.fixed[key] = text
	return e.NotEmpty(key, text)
}

// Address checks that text is host:port.
func (e *Env) Address(key, text string) string {
	e.fix(key, text, scalar.Address(text))
	return text
}

// Path checks that text is a request path.
func (e *Env) Path(key, text string) string {
	e.fix(key, text, scalar.Path(text))
	return text
}

// Token checks that text can be a method or the name of a header.
func (e *Env) Token(key, text string) string {
	e.fix(key, text, scalar.Token(text))
	return text
}

// URL checks that text is a URL with one of the schemes.
func (e *Env) URL(key, text string, schemes ...string) string {
	e.note(key, scalar.URL(text, schemes))
	return text
}

// Collector checks that text is empty or says where traces go.
func (e *Env) Collector(key, text string) string {
	_, err := settings.OTel{Endpoint: text}.TracesURL()
	e.fix(key, text, err)
	return text
}

// Fixed notes that only a restart can change text.
func (e *Env) Fixed(key, text string) string {
	e.fixed[key] = text
	return text
}

// Escape returns text as it stands inside a JSON string.
func (*Env) Escape(text string) settings.JSON { return settings.JSON(value.AppendEscaped(nil, text)) }

// Retype returns text as JSON: a number, true or false if it is one, and otherwise a string.
func (e *Env) Retype(text string) settings.JSON {
	if v, _ := value.Parse(text); v.Kind() == value.KindNumber || v.Kind() == value.KindBool {
		return settings.JSON(text)
	}
	return `"` + e.Escape(text) + `"`
}
