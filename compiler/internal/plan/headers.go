package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var (
	// quotedOrSelected finds what may be a header's name: a string, or a field of the headers.
	quotedOrSelected = regexp.MustCompile("[\"'`]([\\w.-]+)[\"'`](:?)|headers\\.\\??(\\w+)")
	// queryField finds the field query of the message, and not one of the body.
	queryField = regexp.MustCompile(`(\bmsg|\$\w*|[^\w\]])\.\??query\b|(\bmsg\[|index\s+[.$]\s+)["']query["']`)
	// quotedOrParameter finds what may be a parameter's name: a string, or a field of the query.
	quotedOrParameter = regexp.MustCompile("[\"'`]([\\w.\\[\\]-]+)[\"'`](:?)|query\\.\\??(\\w+)")
	// namedInCEL finds a use of the headers that names one.
	namedInCEL = regexp.MustCompile(`headers(\.\??\w+\b([^(]|$)|\[\??\s*["'][\w.-]+["']\s*\])|["'][\w.-]+["']\s+in\s+msg\.headers`)
	word       = regexp.MustCompile(`[\w-]+`)
)

// headersRead returns the names of the headers that an expression may read. One
// that takes all the headers names none, so that it cannot copy a credential by accident.
func headersRead(text string) (names []string) {
	if !strings.Contains(text, "headers") {
		return nil
	}
	for _, m := range quotedOrSelected.FindAllStringSubmatch(text, -1) {
		if isKey := m[2] != ""; !isKey { // of an object that the expression writes
			names = append(names, message.CanonicalName(m[1]+m[3]))
		}
	}
	return names
}

// parametersRead returns the credentials that an expression may read from the field query.
// As with headers, one that takes the whole field names none.
func parametersRead(text string) (names []string) {
	if !queryField.MatchString(text) {
		return nil
	}
	for _, m := range quotedOrParameter.FindAllStringSubmatch(text, -1) {
		if name, isKey := m[1]+m[3], m[2] != ""; !isKey && hop.CredentialParameter(name) {
			names = append(names, name)
		}
	}
	return names
}

func readsQuery(text string) bool { return strings.Contains(text, "http.query") }

// expressionsIn returns the expressions inside some values.
func (p *planner) expressionsIn(values ...*spec.Origin) (all []*Expression) {
	for _, v := range values {
		for o := range v.All() {
			if e := p.expressions[o]; e != nil {
				all = append(all, e)
			}
		}
	}
	return all
}

// reached returns the destinations to which a route can send, with their fallbacks.
func (p *planner) reached(r *settings.Route) (all []*settings.Destination) {
	for _, pick := range p.Spec.Picks(r) {
		all = append(all, p.Spec.Chain(p.Spec.Destination(pick.Text))...)
	}
	return all
}

// sourceSettings returns the keys of s, with the credentials that it must keep of its peers.
func (p *planner) sourceSettings(s *settings.Source) Node {
	keys := p.literal(s).(Composite)
	if decoder := p.decoder(s); decoder != nil {
		keys.Items = append(keys.Items, Item{"Decode", decoder})
	}
	row, _ := catalog.Sources.Of(s.Type, s.Driver)
	_, getsMetadata := s.Driver.(*settings.GRPCSubscribe)
	if row.Mode != "listen" && !getsMetadata {
		return keys
	}
	onTheWay, forwarded := []*spec.Origin{p.Spec.Of(s)}, []string(nil)
	for i := range p.Spec.Routes {
		if r := &p.Spec.Routes[i]; slices.Contains(r.From, s.Name) {
			onTheWay = append(onTheWay, p.Spec.Of(r))
			for _, d := range p.reached(r) {
				onTheWay = append(onTheWay, p.Spec.Of(d))
				forwarded = append(forwarded, d.ForwardHeaders...)
			}
		}
	}
	read := p.headersOf(onTheWay...)
	var query Node
	var parameters []string
	for _, e := range p.expressionsIn(onTheWay...) {
		text := e.Origin.Text + e.Linked
		read = append(read, headersRead(text)...)
		parameters = append(parameters, parametersRead(text)...)
		// A condition copies nothing, so it may search all the headers.
		if e.Language == CEL && strings.Contains(namedInCEL.ReplaceAllString(text, ""), "msg.headers") {
			forwarded = append(forwarded, "*")
		}
		if readsQuery(text) {
			query = Const{true}
		}
	}
	read = slices.DeleteFunc(read, func(name string) bool { return hop.KindOf(name) != hop.Credential })
	return with(keys, "Kept", "KeptCredentials", Item{"Headers", names(append(read, forwarded...))}, Item{"Query", query}, Item{"Parameters", names(parameters)})
}

// destinationSettings returns the keys of d, with what is known of its headers.
func (p *planner) destinationSettings(d *settings.Destination) Node {
	own := slices.DeleteFunc(slices.Clone(p.Spec.Of(d).Children), func(o *spec.Origin) bool { return o.Key.Name == "transforms" })
	var use settings.HeaderUse
	if sendsRequests(d.Endpoint) {
		_, use.Requests = d.Driver.(*settings.Group)
		use.Credentials = slices.ContainsFunc(own, holdsCredentials)
	}
	for _, t := range p.stepsBefore(d) {
		if t.ContentType != "" && sendsRequests(d.Endpoint) {
			use.Sets = append(use.Sets, "Content-Type")
		}
		for _, name := range p.headersOf(p.Spec.Of(t)) {
			if mayBeLeftOut(name) {
				use.Sets = append(use.Sets, name)
			}
		}
		if t.Headers == nil {
			continue
		}
		use.Credentials = use.Credentials || sendsRequests(d.Endpoint) && holdsCredentials(p.Spec.Of(&t.Headers))
		for _, entry := range slices.Concat(t.Headers.Set, t.Headers.Add) {
			if name := message.CanonicalName(entry.Name); mayBeLeftOut(name) {
				use.Sets = append(use.Sets, name)
			}
		}
	}
	for _, e := range p.expressionsIn(own...) {
		use.Reads = append(use.Reads, headersRead(e.Origin.Text)...)
		use.Parameters = append(use.Parameters, parametersRead(e.Origin.Text)...)
		if readsQuery(e.Origin.Text) {
			words := word.FindAllString(e.Origin.Text, -1)
			use.Parameters = append(use.Parameters, slices.DeleteFunc(words, func(w string) bool { return !hop.CredentialParameter(w) })...)
		}
	}
	use.Reads = slices.DeleteFunc(use.Reads, func(name string) bool { // those that are there anyway
		kind := hop.KindOf(name)
		return !hop.Seals(name) && (kind == hop.Descriptive || kind == hop.Other && !sendsRequests(d.Endpoint))
	})
	return with(p.literal(d).(Composite), "HeaderUse", "HeaderUse",
		Item{"Reads", names(use.Reads)}, Item{"Parameters", names(use.Parameters)}, Item{"Sets", names(use.Sets)},
		Item{"Requests", flag(use.Requests)}, Item{"Credentials", flag(use.Credentials)})
}

// stepsBefore returns the steps through which a message may have passed when d sends it.
func (p *planner) stepsBefore(d *settings.Destination) (steps []*settings.Transform) {
	add := func(list []settings.Transform) {
		for i := range list {
			steps = append(steps, &list[i])
		}
	}
	add(d.Transforms)
	for _, r := range p.sendersOf(d) {
		add(r.Transforms)
	}
	return steps
}

// sendersOf returns the routes that can reach d.
func (p *planner) sendersOf(d *settings.Destination) []*settings.Route {
	if p.senders == nil {
		p.senders = map[*settings.Destination][]*settings.Route{}
		for i := range p.Spec.Routes {
			r := &p.Spec.Routes[i]
			for _, reached := range p.reached(r) {
				p.senders[reached] = slices.Compact(append(p.senders[reached], r))
			}
		}
	}
	return p.senders[d]
}

func sendsRequests(e settings.Endpoint) bool {
	if group, ok := e.Driver.(*settings.Group); ok {
		return slices.ContainsFunc(group.Members, func(m settings.Member) bool { return sendsRequests(m.Endpoint) })
	}
	row, _ := catalog.Destinations.Of(e.Type, e.Driver)
	return row.SendsRequests
}

// mayBeLeftOut reports whether a header would not always be sent as it is, had a broker given it.
func mayBeLeftOut(name string) bool {
	return hop.Only(name) || hop.KindOf(name) == hop.Steering || hop.Seals(name) || name == "Content-Encoding" || name == "Content-Type"
}

// holdsCredentials reports whether anything inside a value proves to a receiver who the relay is.
func holdsCredentials(v *spec.Origin) bool {
	secret := func(u translate.Use) bool { return u.Secret || hop.KindOf(u.Name) == hop.Credential }
	for o := range v.All() {
		_, entry, _ := strings.Cut(o.Label(), ".")
		switch {
		case slices.ContainsFunc(o.Uses, secret),
			slices.Contains([]string{"oauth2", "sign", "cert_file"}, o.Key.Name),
			o.Key.Is == "header" && hop.KindOf(message.CanonicalName(entry)) == hop.Credential,
			o.Key.Is == "url" && hop.URLHasCredentials(o.Text):
			return true
		}
	}
	return false
}

// with returns keys with a field that is a struct of package settings, unless none of its items is set.
func with(keys Composite, field, typ string, items ...Item) Node {
	if more := fields(&Type{Name: runtime("settings", typ)}, items...); len(more.Items) > 0 {
		keys.Items = append(keys.Items, Item{field, more})
	}
	return keys
}

func names(all []string) Node {
	slices.Sort(all)
	return list(Name{Name: "string"}, texts(slices.Compact(all)))
}

func flag(on bool) Node {
	if !on {
		return nil
	}
	return Const{true}
}
