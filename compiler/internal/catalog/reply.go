package catalog

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// AnswersHandshake reports whether a listening http source answers its provider's handshake itself.
func AnswersHandshake(s *settings.Source) bool {
	k, ok := s.Driver.(*settings.HTTPListen)
	if !ok || s.Respond != nil || k.Auth == nil || k.Auth.Webhook == nil {
		return false
	}
	return slices.Contains([]string{"meta", "slack", "zoom"}, k.Auth.Webhook.Provider)
}

func (c *Checker) verifyToken(s *settings.Source, k *settings.HTTPListen) {
	switch w := k.Auth.Webhook; {
	case w.Provider == "": // already reported
	case w.Provider != "meta":
		c.Refuse("is only for the provider meta", &w.VerifyToken)
	case s.Respond != nil:
		c.Ignored("beside respond, with which the source answers no handshake", &w.VerifyToken)
	case !c.Has(&w.VerifyToken):
		c.Warnf(&w.Provider, "without verify_token, Meta cannot verify this endpoint").Helpf("add verify_token, with the text that you give to Meta")
	}
}

func (c *Checker) replies(rules []settings.Reply) {
	var takesAll, takesAllUnsigned bool
	for i := range rules {
		r := &rules[i]
		c.reply(r)
		if takesAllUnsigned || takesAll && !r.Unsigned {
			c.Errorf(r, "this reply is never used, as an earlier one has no when")
		}
		if !c.Has(&r.When) {
			takesAll, takesAllUnsigned = true, takesAllUnsigned || r.Unsigned
		}
	}
	if len(rules) == 0 {
		return
	}
	// A rule that takes every request and reports success would lose messages unnoticed.
	delivers := slices.ContainsFunc(rules, func(r settings.Reply) bool { return r.Deliver })
	for i := range rules {
		if r := &rules[i]; !c.Has(&r.When) && !r.Deliver && (r.Unsigned || !delivers) {
			c.Warnf(r, "this reply answers every request, so none becomes a message").Helpf("add when, or deliver: true")
		}
	}
}

func (c *Checker) reply(r *settings.Reply) {
	if r.Unsigned && r.Deliver {
		c.Refuse("cannot be set beside unsigned, or anyone could send a message", &r.Deliver)
	}
	if r.Status == 204 || r.Status == 304 {
		c.Refuse("cannot be sent with the status 204 or 304", &r.Body)
	}
	for i := range r.Headers {
		entry := &r.Headers[i]
		switch name := message.CanonicalName(entry.Name); {
		case name == "Content-Type":
			c.Errorf(&entry.Name, "Content-Type cannot be among the headers of a reply").Helpf("set content_type")
		case name == "Content-Length" || hop.Only(name):
			c.Errorf(&entry.Name, "%s cannot be set, as the server writes the headers of the connection", name)
		}
	}
}
