package plan

import (
	"reflect"
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/secretref"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// inboundOptions returns what a listener's constructor takes after its keys. A
// listener is any driver with the key auth, and a key tls beside that is a server's.
func (p *planner) inboundOptions(keys settings.Driver) (options []Node) {
	a, listens := keyOfType[settings.Auth](keys)
	if !listens {
		return nil
	}
	if t, _ := keyOfType[settings.TLS](keys); t.On() {
		options = append(options, p.authOption("auth", "TLS", t))
	}
	if a == nil {
		return options
	}
	// The cheapest refuses first.
	if len(a.IPAllow) > 0 {
		options = append(options, call(p.link("auth", "IPAllow", &a.IPAllow), p.literal(&a.IPAllow), orNil(p.literal(&a.TrustedProxies))))
	}
	if a.Bearer != nil {
		options = append(options, p.authOption("auth", "Bearer", a.Bearer))
	}
	if a.APIKey != nil {
		options = append(options, p.authOption("auth", "APIKey", a.APIKey))
	}
	if a.JWT != nil {
		options = append(options, p.authOption("auth/jwt", "New", a.JWT))
	}
	if a.HMAC != nil {
		options = append(options, p.authOption("auth/signature", "HMAC", a.HMAC))
	}
	if a.Webhook != nil {
		options = append(options, p.authOption("auth/signature", "Webhook", a.Webhook))
	}
	return options
}

func (p *planner) authOption(pkg, name string, keys any) Node {
	return call(p.link(pkg, name, keys), p.arguments(keys))
}

// keyOfType returns a driver's key of the type *T, and whether it has one.
func keyOfType[T any](keys settings.Driver) (*T, bool) {
	v := reflect.ValueOf(keys).Elem()
	for _, f := range reflect.VisibleFields(v.Type()) {
		if f.Type == reflect.TypeFor[*T]() {
			return v.FieldByIndex(f.Index).Interface().(*T), true
		}
	}
	return nil, false
}

// providers returns those of the secrets that are in neither a variable nor a file.
func (p *planner) providers() Node {
	for i, secret := range p.Spec.Secrets {
		refs, _ := secretref.Parse(secret.Value) // it has been checked
		if slices.ContainsFunc(refs, func(r secretref.Ref) bool { return r.Scheme == "vault" }) {
			fetch := p.link("secrets/vault", "Fetch", &p.Spec.Secrets[i].Value)
			return list(runtime("relay", "Provider"), []Node{fields(nil, Item{"Scheme", Const{"vault"}}, Item{"Fetch", fetch})})
		}
	}
	return nil
}
