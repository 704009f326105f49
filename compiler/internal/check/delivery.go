package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) source(s *settings.Source) {
	row, known := catalog.Sources.Of(s.Type, s.Driver)
	if !known {
		return
	}
	c.Charset(s)
	kind := strings.TrimSpace(s.Type + " " + row.Mode)
	_, asks := s.Driver.(*settings.OpenAIListen)
	if asks {
		c.Refuse("cannot be used with type openai, whose caller gets the reply of any required destination", &s.Respond)
	} else if !row.Answers {
		c.Refuse("cannot be used with type "+kind+", which answers no caller", &s.Respond)
	}
	if s.Ack == "accepted" && asks {
		c.Refuse("cannot be accepted on type openai, whose caller waits for its answer", &s.Ack)
	} else if s.Ack == "accepted" && !row.Answers && row.Mode != "subscribe" {
		c.Refuse("cannot be accepted on type "+kind+", which acks nothing", &s.Ack)
	} else if s.Ack == "accepted" {
		c.Refuse("cannot be set beside ack: accepted, which answers before any destination has", &s.Respond)
	}
	if c.acceptsIntoMemory(s) && row.Mode == "subscribe" && !readsChannel(s) {
		c.Warnf(&s.Ack, "ack: accepted with a memory buffer loses acknowledged messages in a crash").
			Helpf("set buffer.type: disk, or leave ack out")
	}
	if s.Respond != nil {
		c.respond(s)
	}
	if o := c.Of(&s.ID); o != nil && !o.Invalid && o.Text != "" && tmpl.Literal(o.Text) {
		c.Errorf(&s.ID, "id is the same for every message, so receivers would drop all but the first").
			Helpf(`it is a template; write a field as in "{{.json.id}}"`)
	}
	if s.Dedupe != nil {
		c.constantKey(&s.Dedupe.Key)
	}
	if s.Ordering.IsOn() {
		c.constantKey(&s.Ordering.Key)
	} else if s.Ordering != nil {
		c.Ignored("with enabled: false", &s.Ordering.Key)
	}
	if s.Ordering.IsOn() && !c.Has(&s.Ordering.Key) && !row.Ordered && !c.Of(s.Ordering).Misspelt {
		c.Of(s.Ordering).Report(c.Diags, diag.Error, c.Of(s.Ordering).KeyAt, "ordering needs a key on type %s", s.Type).
			Helpf(`write key: "{{.json.id}}", or key: "{{.source}}" for one order for all`)
	}
}

func (c *checker) respond(s *settings.Source) {
	d := c.Destination(s.Respond.From)
	if d == nil {
		return
	}
	if d.Shadow {
		c.Errorf(&s.Respond.From, "%q is a shadow, whose replies nobody waits for", d.Name)
	}
	picks := func(r settings.Route) bool {
		return slices.Contains(r.From, s.Name) && (r.Router != nil || slices.Contains(r.To, d.Name))
	}
	if !slices.ContainsFunc(c.Routes, picks) {
		o := c.Of(&s.Respond.From)
		o.Report(c.Diags, diag.Warning, o.At, "no route takes this source's messages to %q", d.Name)
	}
}

// constantKey reports a key that is the same for every message, as one written without braces is.
// One order or one history for all can be meant, unless the key looks like a field.
func (c *checker) constantKey(key *settings.Template) {
	if o := c.Of(key); o != nil && !o.Invalid && o.Text != "" && tmpl.Literal(o.Text) && o.Uses == nil {
		severity := diag.Error
		if of := o.Parent.Key.Name; (of == "ordering" || of == "history") && !strings.ContainsAny(o.Text, ".$") {
			severity = diag.Warning
		}
		o.Report(c.Diags, severity, o.At, "%s is the same for every message", o.Label()).
			Helpf(`it is a template; write a field as in "{{.json.id}}"`)
	}
}

func (c *checker) buffer(b *settings.Buffer) {
	if b.Type == "disk" {
		c.Needs(b, &b.Path, "a disk buffer", "path")
	} else if o := c.Of(&b.Type); o == nil || !o.Invalid {
		c.Refuse("needs type: disk", &b.Path, &b.Sync)
	}
}

// features checks the optional parts of a destination.
func (c *checker) features(d *settings.Destination) {
	if d.Shadow {
		c.Refuse("cannot be set on a shadow, whose copies are not kept", &d.Hold, &d.DeliverAfter, &d.DeliverAt)
		if d.Required != nil && *d.Required {
			c.Refuse("cannot be true on a shadow", &d.Required)
		}
	} else if o := c.Of(&d.Shadow); o == nil || !o.Invalid {
		c.Refuse("needs shadow: true", &d.Sample)
	}
	if o := c.Of(&c.Buffer.Type); c.Buffer.Type != "disk" && (o == nil || !o.Invalid) {
		c.Refuse("needs buffer.type: disk", &d.Hold)
	} else if o := c.Of(&d.Required); o != nil && o.Uses == nil && !o.Invalid && !*d.Required && !d.Shadow {
		c.Refuse("cannot be set on a destination that is not required", &d.Hold)
	}
	if d.OnOutage == "dead_letter" {
		c.Refuse("cannot be set beside on_outage: dead_letter, since it waits", &d.Hold)
	}
	if o := c.Of(&d.Required); d.Shadow || o != nil && o.Uses == nil && !o.Invalid && !*d.Required {
		c.Refuse("cannot be set on a destination that is not required, for which nothing waits", &d.OnOutage)
	}
	for i, name := range d.Fallback {
		if next := c.Destination(name); next != nil && next.Shadow {
			c.Errorf(&d.Fallback[i], "%q is a shadow, and cannot be a fallback", name)
		}
	}
	if g, ok := d.Driver.(*settings.Group); ok {
		c.group(d, g)
	}
}

// onlyShadows finds a route that would deliver its messages nowhere.
func (c *checker) onlyShadows(r *settings.Route) {
	delivers := func(name string) bool { return c.Destination(name) == nil || !c.Destination(name).Shadow }
	if len(r.To) > 0 && !slices.ContainsFunc(r.To, delivers) {
		c.Errorf(&r.To, "to has only shadows, so no message would be delivered").Helpf("add a destination, or use required: false in place of shadow")
	}
}

func (c *checker) group(d *settings.Destination, g *settings.Group) {
	if o := c.Of(&d.Idempotent); !d.Idempotent && (o == nil || o.Uses == nil && !o.Invalid) {
		c.Refuse("needs idempotent: true, since several members may get one message", &g.Hedge)
	}
	if len(g.Members) == 1 {
		c.Ignored("in a group of one", &g.Hedge)
	}
	for i := range g.Members {
		m := &g.Members[i]
		if m.Type == "group" {
			c.Errorf(&m.Type, "a member cannot be a group").Helpf("list its members here, or name it in fallback")
		}
		if g.Strategy != "weighted" && (!c.Has(&g.Strategy) || c.Of(&g.Strategy).Uses == nil && !c.Of(&g.Strategy).Invalid) {
			c.Ignored("without strategy: weighted", &m.Weight)
		}
		if m.Name == "" {
			continue
		}
		// Breakers are known by the names of their endpoints.
		if first, taken := c.members[m.Name]; taken {
			c.Errorf(&m.Name, "member name %q is already used at %v", m.Name, first)
		} else if first, taken := c.declared["destination"].at[m.Name]; taken {
			c.Errorf(&m.Name, "member name %q is that of the destination at %v", m.Name, first)
		}
		c.members[m.Name] = c.Of(&m.Name).At
	}
}

func (c *checker) acceptsIntoMemory(s *settings.Source) bool {
	return s.Ack == "accepted" && c.Buffer.Type != "disk"
}

func subscribes(s *settings.Source) bool {
	row, _ := catalog.Sources.Of(s.Type, s.Driver)
	return row.Mode == "subscribe"
}

func (c *checker) reconnect(r *settings.Reconnect) {
	if r.MaxBackoff != 0 && r.MaxBackoff < r.Backoff {
		c.Errorf(&r.MaxBackoff, "max_backoff (%v) is below backoff (%v)", r.MaxBackoff, r.Backoff)
	}
}

// readsChannel reports whether s reads a Redis channel, whose driver refuses ack: accepted.
func readsChannel(s *settings.Source) bool {
	redis, ok := s.Driver.(*settings.RedisInput)
	return ok && redis.Channel != ""
}
