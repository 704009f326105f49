package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const none = "none"

// A Protection says how one listener or client is secured. It names methods, and never a credential.
type Protection struct {
	At string `json:"at"`
	Of string `json:"of"`
	// Listens is set if Auth and Signing are demanded of callers. Otherwise the relay presents them.
	Listens bool   `json:"listens"`
	Auth    string `json:"auth"`
	TLS     string `json:"tls"`
	Signing string `json:"signing"`
}

var (
	localTypes = []string{"stdin", "stdout", "stderr", "file", "fault", "schedule", "memory"}
	cloudTypes = []string{"sqs", "sns", "eventbridge", "s3", "pubsub", "gcs", "servicebus", "eventhubs"}
	// loginKeys are those by which a client says who it is.
	loginKeys = []string{
		"oauth2", "sasl", "username", "password", "token", "creds_file", "api_key", "access_key_id", "profile", "role_arn",
		"credentials_file", "credentials_json", "connection_string", "client_secret",
	}
	tlsSchemes = []string{"https", "wss", "grpcs", "amqps", "mqtts", "rediss", "smtp", "smtps", "ssl", "tls", "dtls"}
)

// describeProtections covers every part of the relay that uses the network.
func describeProtections(s *spec.Spec) []Protection {
	var parts []endpoint
	for i := range s.Sources {
		source := &s.Sources[i]
		parts = append(parts, endpoint{Endpoint: &settings.Endpoint{Type: source.Type, Driver: source.Driver}, origin: s.Of(source)})
	}
	for i := range s.Destinations {
		parts = append(parts, endpointsOf(s, &s.Destinations[i])...)
	}
	if s.DeadLetter != nil {
		parts = append(parts, endpoint{Endpoint: &s.DeadLetter.Endpoint, origin: s.Of(&s.DeadLetter)})
	}
	for i := range s.Stores {
		parts = append(parts, endpoint{Endpoint: &settings.Endpoint{Type: s.Stores[i].Type}, origin: s.Of(&s.Stores[i])})
	}
	all := []Protection{}
	for _, e := range parts {
		p := Protection{At: e.origin.At.String(), Of: e.String(), Listens: e.origin.Child("listen") != nil}
		switch {
		case catalog.IsPlugged(e.Driver):
			p.Auth, p.TLS, p.Signing = "the plugin's", "the plugin's", "the plugin's"
		case slices.Contains(localTypes, e.Type):
			continue
		case e.Type == "model":
			p.Auth = "the provider's key, if it has one"
			p.TLS = "as the provider's URL says"
			p.Signing = none
		case p.Listens:
			p.Auth, p.Signing = demands(e.origin)
			p.TLS = tlsOf(e)
		default:
			p.Auth, p.TLS, p.Signing = login(e), tlsOf(e), signing(e.origin.Child("sign"))
		}
		all = append(all, p)
	}
	if admin := &s.Server.Admin; !admin.Disabled {
		p := Protection{Of: "admin API", Listens: true, Auth: "none; other machines get only probes and metrics", TLS: none, Signing: none}
		if token := s.Of(&admin.Token); token != nil {
			p.At, p.Auth = token.At.String(), "bearer, except for probes and metrics"
		}
		all = append(all, p)
	}
	return all
}

// child follows keys from o, and returns nil if one is not set.
func child(o *spec.Origin, keys ...string) *spec.Origin {
	for _, key := range keys {
		if o != nil {
			o = o.Child(key)
		}
	}
	return o
}

func listOrNone(items []string) string { return cmp.Or(strings.Join(items, ", "), none) }

// demands returns what a listener asks of a caller, and of a body.
func demands(listener *spec.Origin) (auth, signing string) {
	var methods, signatures []string
	if child(listener, "tls", "client_ca_file") != nil {
		methods = append(methods, "client certificate")
	}
	for _, method := range []string{"ip_allow", "bearer", "api_key", "jwt"} {
		if child(listener, "auth", method) != nil {
			methods = append(methods, method)
		}
	}
	if header := child(listener, "auth", "hmac", "header"); header != nil {
		methods = append(methods, "hmac")
		signatures = append(signatures, "checks an HMAC in "+header.Text)
	}
	if provider := child(listener, "auth", "webhook", "provider"); provider != nil {
		methods = append(methods, "webhook")
		signatures = append(signatures, "checks a "+provider.Text+" signature")
	}
	if topics := child(listener, "auth", "sns", "topics"); topics != nil {
		var names []string
		for _, topic := range topics.Children {
			names = append(names, topic.Text)
		}
		methods = append(methods, "sns")
		signatures = append(signatures, "checks an SNS signature for "+strings.Join(names, " "))
	}
	return listOrNone(methods), listOrNone(signatures) + replies(listener)
}

// replies says which requests a listener answers itself, as those may skip its signature or its routes.
func replies(listener *spec.Origin) (text string) {
	source, ok := listener.Field.(*settings.Source)
	if !ok {
		return ""
	}
	if catalog.AnswersHandshake(source) {
		text = "; answers its handshake"
	}
	k, ok := source.Driver.(*settings.HTTPListen)
	if !ok {
		return text
	}
	for _, r := range k.Reply {
		fate := "without delivering"
		if r.Unsigned {
			fate = "unsigned"
		} else if r.Deliver {
			fate = "after delivering"
		}
		text += fmt.Sprintf("; replies %d %s", r.WithDefaults().Status, fate)
		if r.When != "" {
			text += " when " + strings.Join(strings.Fields(string(r.When)), " ")
		}
	}
	return text
}

func signing(sign *spec.Origin) string {
	if sign == nil {
		return none
	}
	if scheme := sign.Child("scheme"); scheme != nil && scheme.Text == "standard" {
		return "signs as Standard Webhooks"
	}
	return "signs with an HMAC"
}

// connectionKeys returns the keys of e, with those of its cloud account.
func connectionKeys(e endpoint) []*spec.Origin {
	keys := e.origin.Children
	for _, cloud := range []string{"aws", "gcp", "azure"} {
		if account := e.origin.Child(cloud); account != nil {
			keys = slices.Concat(keys, account.Children)
		}
	}
	return keys
}

// login returns how a client says who it is.
func login(e endpoint) string {
	var ways []string
	for _, o := range connectionKeys(e) {
		switch {
		case slices.Contains(loginKeys, o.Key.Name):
			ways = append(ways, o.Key.Name)
		case o.Key.Name == "headers" || o.Key.Name == "metadata":
			for entry := range o.All() {
				if isCredential(entry) {
					ways = append(ways, entry.Label())
				}
			}
		case o.Key.Name == "url" && isCredential(o):
			ways = append(ways, "a credential in url")
		case o.Key.Name == "url" && strings.HasPrefix(o.Text, "{{"):
			ways = append(ways, "any that the environment puts in url")
		}
	}
	if child(e.origin, "tls", "cert_file") != nil {
		ways = append(ways, "client certificate")
	}
	if ways == nil && slices.Contains(cloudTypes, e.Type) {
		return "the cloud's default credentials"
	}
	return listOrNone(ways)
}

func isCredential(o *spec.Origin) bool {
	return o.Credentials() != nil || strings.Contains(o.Text, "secrets.") && o.Uses != nil
}

// tlsOf says whether the connections of e are encrypted. The weakest of its addresses counts.
func tlsOf(e endpoint) string {
	const unknown = "as the environment says"
	keys := e.origin.Child("tls")
	on := keys != nil && (*keys.Field.(**settings.TLS)).On()
	if enabled := child(keys, "enabled"); enabled != nil && enabled.Uses != nil {
		return unknown
	}
	schemes := schemesOf(e)
	// These clients take TLS from their keys, whatever the scheme.
	byKeys := on && slices.Contains([]string{"nats", "jetstream", "tcp", "udp", "grpc", "mqtt", "redis"}, e.Type)
	inClear := func(scheme string) bool {
		return !slices.Contains(tlsSchemes, scheme) && !strings.Contains(scheme, "{{")
	}
	switch {
	case byKeys:
	case slices.ContainsFunc(schemes, inClear), schemes == nil && !on && !slices.Contains(cloudTypes, e.Type):
		return none
	case slices.ContainsFunc(schemes, func(scheme string) bool { return strings.Contains(scheme, "{{") }):
		return unknown + unverified(keys)
	}
	return "yes" + unverified(keys)
}

func schemesOf(e endpoint) (schemes []string) {
	for _, key := range connectionKeys(e) {
		if !slices.Contains([]string{"url", "failover_urls", "endpoint"}, key.Key.Name) {
			continue
		}
		for o := range key.All() {
			// Any other host is taken for an emulator of Pub/Sub.
			if o.Text == "" || e.Type == "pubsub" && strings.Contains(o.Text, ".googleapis.com") {
				continue
			}
			for _, url := range scalar.URLs(o.Text, o.Key.Schemes) {
				scheme, _, _ := strings.Cut(url, "://")
				schemes = append(schemes, strings.ToLower(scheme))
			}
		}
	}
	return schemes
}

func unverified(tls *spec.Origin) string {
	switch skip := child(tls, "insecure_skip_verify"); {
	case skip == nil:
	case skip.Uses != nil:
		return ", and the environment may let it accept any certificate"
	case *skip.Field.(*bool):
		return ", but it accepts any certificate"
	}
	return ""
}
