package plan

import (
	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// replies returns the options by which a listener answers requests itself.
// The handshake comes first, so that a rule for all requests cannot hide it.
func (p *planner) replies(k *settings.HTTPListen) (options []Node) {
	for i := range p.Spec.Sources {
		if s := &p.Spec.Sources[i]; s.Driver == k && catalog.AnswersHandshake(s) {
			options = append(options, call(p.link("auth", "Handshake", k.Auth.Webhook), p.arguments(k.Auth.Webhook)))
		}
	}
	for i := range k.Reply {
		r := &k.Reply[i]
		options = append(options, call(p.link("auth", "Reply", r), p.arguments(r), orNil(p.condition("When", &r.When))))
	}
	if options != nil || k.Auth != nil && k.Auth.SNS != nil {
		options = append(options, p.link("driver/httpin", "Replies", k))
	}
	return options
}
