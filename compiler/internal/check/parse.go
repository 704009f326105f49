package check

import "github.com/hikyakuc/hikyakuc/runtime/settings"

func (c *checker) parse(p *settings.Parse) {
	switch {
	case c.Has(&p.Regex):
		c.Refuse("cannot be set beside regex", &p.Grok, &p.Format)
	case c.Has(&p.Grok):
		c.Refuse("cannot be set beside grok", &p.Format)
	case p.Format == "" && (!c.Has(&p.Format) || c.Known(&p.Format)) && !c.Of(p).Misspelt:
		c.Errorf(p, `parse needs "regex", "grok" or "format"`)
	}
}
