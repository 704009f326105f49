package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
)

// safeguardKeys decide who may send, what is kept private, and what can be lost, repeated or reordered.
var safeguardKeys = slices.Concat(loginKeys, []string{
	"auth", "tls", "sign", "egress", "forward_headers", "allow_origins", "admin", "redact", "scrub", "state",
	"dedupe", "id", "idempotent", "idempotency_header", "ordering", "ack", "respond", "stores",
	"buffer", "hold", "on_outage", "deadline", "retry", "circuit_breaker", "retry_budget",
	"dead_letter", "journal", "required", "shadow", "on_filter_error", "on_invalid",
	"sync", "follow", "after", "qos", "acks", "mandatory", "persistent", "clean_session", "session_expiry",
})

// A Change is a difference between two specs. It has nil on the side that lacks its subject.
type Change struct {
	Subject string  `json:"subject"`
	Old     *string `json:"old"`
	New     *string `json:"new"`
}

// A fact is compared by its value, which may be a credential, and printed as its text.
type fact struct{ value, text string }

type facts map[string]fact

// add joins the facts of one subject, such as the items of a list.
func (f facts) add(subject, value, text string) {
	if earlier, ok := f[subject]; ok {
		value, text = earlier.value+"\x00"+value, earlier.text+", "+text
	}
	f[subject] = fact{value, text}
}

// ChangedSafeguards returns how r differs from old in what protects its messages, and in what its routes promise.
func (r *Report) ChangedSafeguards(old *Report) []Change {
	return changesOf(old.safeguards(r), r.safeguards(old))
}

// ChangedKeys returns how r differs from old in all else that is built into the relay.
func (r *Report) ChangedKeys(old *Report) []Change {
	changes := changesOf(old.otherKeys(), r.otherKeys())
	if len(changes) == 0 && r.SpecHash != old.SpecHash && len(r.ChangedSafeguards(old)) == 0 {
		return []Change{{Subject: "the order of keys, or a file that is built in", Old: new(old.SpecHash[:12]), New: new(r.SpecHash[:12])}}
	}
	return changes
}

func (r *Report) otherKeys() facts {
	s, all := r.plan.Spec, facts{}
	for _, o := range s.Origins {
		if len(o.Children) == 0 && !isSafeguard(o) && o.Credentials() == nil {
			all.add(subjectOf(o), o.Text, cmp.Or(s.Public(o), "set"))
		}
	}
	for _, e := range r.plan.Expressions {
		if e.Linked != "" {
			all.add(subjectOf(e.Origin)+" modules", e.Linked, s.Mask(e.Linked))
		}
	}
	return all
}

func changesOf(before, after facts) []Change {
	subjects := maps.Clone(before)
	maps.Copy(subjects, after)
	changes := []Change{}
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		was, inOld := before[subject]
		is, inNew := after[subject]
		if inOld && inNew && was.value == is.value {
			continue
		}
		if was.text == is.text {
			is.text += " (changed)"
		}
		c := Change{Subject: subject}
		if inOld {
			c.Old = &was.text
		}
		if inNew {
			c.New = &is.text
		}
		changes = append(changes, c)
	}
	return changes
}

// Mask hides in text the credentials that the spec writes out.
func (r *Report) Mask(text string) string { return r.plan.Spec.Mask(text) }

// safeguards has the promises of only those routes that other has too.
func (r *Report) safeguards(other *Report) facts {
	s, all := r.plan.Spec, facts{}
	for _, o := range s.Origins {
		switch guards := isSafeguard(o); {
		case len(o.Children) > 0:
		case guards && o.Text == "":
			all.add(subjectOf(o), "", "set")
		case guards:
			all.add(subjectOf(o), o.Text, s.Public(o))
		case o.Credentials() != nil:
			all.add(subjectOf(o), strings.Join(o.Credentials(), "\x00"), s.Public(o))
		}
	}
	for _, p := range r.Protections {
		text := fmt.Sprintf("auth: %s; TLS: %s; signing: %s", p.Auth, p.TLS, p.Signing)
		all.add(p.Of+" security", text, text)
	}
	for _, route := range r.Routes {
		if !slices.ContainsFunc(other.Routes, func(o Route) bool { return o.Name == route.Name }) {
			continue
		}
		of := fmt.Sprintf("route %q ", route.Name)
		for subject, v := range map[string]Verdict{"a crash can lose": route.CrashLoses, "a crash can repeat": route.CrashRepeats, "order kept": route.Order} {
			all.add(of+subject, fmt.Sprint(v.Yes), v.String())
		}
		all.add(of+"longest outage survived", fmt.Sprint(route.Outage.length()), route.Outage.String())
		for _, loss := range slices.Sorted(slices.Values(route.OtherLosses)) {
			all.add(of+"can also lose", loss, loss)
		}
	}
	return all
}

func isSafeguard(o *spec.Origin) bool {
	if o.Key.Name == "fallback" && o.Key.Is == "destination" {
		return true
	}
	for ; o != nil; o = o.Parent {
		if slices.Contains(safeguardKeys, o.Key.Name) {
			return true
		}
	}
	return false
}

// subjectOf names a value by its owner and keys. It has no index, so that moving a part changes nothing.
func subjectOf(o *spec.Origin) string {
	var keys []string
	for at := o; at.Parent != nil && at.Parent.Owner() == o.Owner(); at = at.Parent {
		// An item of a list or a map has the key of its holder.
		if n := len(keys); n == 0 || keys[n-1] != at.Key.Name && !strings.HasPrefix(keys[n-1], at.Key.Name+".") {
			keys = append(keys, at.Label())
		}
	}
	slices.Reverse(keys)
	return strings.TrimSpace(o.Owner() + " " + strings.Join(keys, "."))
}
