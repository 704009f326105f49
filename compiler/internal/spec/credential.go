package spec

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	// secretKey matches the keys of a spec whose value is a secret.
	secretKey = regexp.MustCompile(`(^|_)(password|passphrase|secret|token|api_key|secret_access_key|connection_string|credentials_json)s?$|^keys$`)
	// secretName matches the names of headers, parameters and variables that hold a secret.
	secretName = regexp.MustCompile(`(?i)(authorization|token|secret|passw(or)?d|cookie|credentials?|assertion|(api|access|secret|private|auth|license|subscription|functions|master|app|application)[-_]?key)$` +
		`|(^|[-_])(auth|pass|pwd|jwt)$|^(x-)?key$`)
	// secretInURL matches the password of a URL or the secret path of a well-known webhook.
	secretInURL = regexp.MustCompile(`://[^/?#:@]*:([^/?#]+)@|(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)([^?#]+)`)
	parameter   = regexp.MustCompile(`[?&]([^=&#{]+)=((?:\{\{.*?\}\}|[^&#])+)`)
	jsonMember  = regexp.MustCompile(`"([\w-]+)":\s*"((?:[^"\\]|\\.)+)"`)
)

// secretSpans returns the parts of a scalar's text that are a credential.
func (o *Origin) secretSpans() (spans []translate.Span) {
	if o.Text == "" || o.Key.Fixed || o.Invalid {
		return nil
	}
	named := func(pattern *regexp.Regexp, others ...string) {
		for _, m := range pattern.FindAllStringSubmatchIndex(o.Text, -1) {
			if name := o.Text[m[2]:m[3]]; secretName.MatchString(name) || slices.Contains(others, name) {
				spans = append(spans, translate.Span{From: m[4], To: m[5]})
			}
		}
	}
	_, isOptions := o.Field.(*settings.JSON)
	switch {
	case o.holdsSecret():
		return []translate.Span{{To: len(o.Text)}}
	case isOptions:
		named(jsonMember)
	case o.Key.Is == "url" || strings.HasSuffix(o.Key.Name, "url") || strings.HasSuffix(o.Key.Name, "urls") || o.Key.Name == "endpoint":
		for _, m := range secretInURL.FindAllStringSubmatchIndex(o.Text, -1) {
			spans = append(spans, translate.Span{From: max(m[2], m[4]), To: max(m[3], m[5])})
		}
		named(parameter, "sig")
	}
	return spans
}

// holdsSecret reports whether all of a scalar is a credential, by its key or by its name in a map.
func (o *Origin) holdsSecret() bool {
	if o.Parent.Field != nil && IsMap(reflect.TypeOf(o.Parent.Field).Elem()) {
		return secretName.MatchString(strings.TrimPrefix(o.Path, o.Parent.Path+".")) && o.Path != o.Parent.Path
	}
	return secretKey.MatchString(o.Key.Name) && o.Key.Field.Type.Kind() != reflect.Int
}

// IsCredential reports whether the value of ref must be kept out of what a relay writes:
// it is a secret, or a variable that is named as a credential or used as one anywhere.
func (s *Spec) IsCredential(ref translate.Ref) bool {
	if s.credentials == nil {
		s.credentials = map[string]bool{}
		for _, o := range s.Origins {
			if o.Uses == nil {
				continue
			}
			for _, span := range o.secretSpans() {
				for _, use := range o.usesIn(span) {
					s.credentials[use.Name] = s.credentials[use.Name] || !use.Secret
				}
			}
		}
	}
	return ref.Secret || s.credentials[ref.Name] || secretName.MatchString(ref.Name) && !strings.EqualFold(ref.Name, "key")
}

func (o *Origin) usesIn(span translate.Span) []translate.Use {
	return slices.DeleteFunc(slices.Clone(o.Uses), func(u translate.Use) bool { return u.At.From < span.From || u.At.From >= span.To })
}

func (s *Spec) usesCredential(o *Origin) bool {
	return slices.ContainsFunc(o.Uses, func(u translate.Use) bool { return s.IsCredential(u.Ref) }) || slices.ContainsFunc(o.Children, s.usesCredential)
}

// LiteralCredentials returns the values with a credential that is written out, and so would be built into the relay.
func (s *Spec) LiteralCredentials() (found []*Origin) {
	for _, o := range s.Origins {
		written := func(span translate.Span) bool { return !strings.Contains(o.Text[span.From:span.To], "{{") }
		defaulted := func(use translate.Use) bool { return use.Default != "" && s.IsCredential(use.Ref) }
		if slices.ContainsFunc(o.secretSpans(), written) || slices.ContainsFunc(o.Uses, defaulted) {
			found = append(found, o)
		}
	}
	return found
}
