package check

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/diag"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (c *checker) ai(r *settings.Router) {
	const what = "an ai router"
	c.Needs(r, &r.Candidates, what, "candidates")
	c.notEmpty(&r.Candidates, len(r.Candidates))
	for i, candidate := range r.Candidates {
		if candidate.Name != "" && slices.ContainsFunc(r.Candidates[:i], func(other settings.Candidate) bool { return other.Name == candidate.Name }) {
			c.Errorf(&r.Candidates[i].Name, "candidate %q is listed twice", candidate.Name)
		}
	}
	if r.Multi || r.Engine == "generative" {
		c.Ignored("with multi or the generative engine", &r.MinMargin)
	}
	if r.FallbackOnLowConfidence {
		c.Ignored("beside fallback_on_low_confidence", &r.OnLowConfidence)
	}
	if r.Cache != nil {
		c.constantKey(&r.Cache.Key)
	}
	if r.Cache != nil && r.Cache.Store != "" {
		c.Ignored("beside store", &r.Cache.Size)
	}
	c.aiBudget(r)
	if h := r.History; h != nil && !c.Has(&h.Sticky.Enabled) {
		c.Ignored("without enabled: true", &h.Sticky.Mode, &h.Sticky.FollowUpThreshold)
	}
	c.modelChain(r)
}

// modelChain checks that a router has models, and that they can answer its questions.
func (c *checker) modelChain(r *settings.Router) {
	generative := r.Engine == "generative"
	chain := catalog.ModelChain(&r.AI, &c.Models)
	if chain == nil && !c.Of(r).Misspelt {
		c.Errorf(r, "an ai router needs a model").Helpf("set model here, or models.%s", map[bool]string{false: "decision", true: "default"}[generative])
	}
	if o := c.Of(&r.Engine); o != nil && o.Invalid {
		return
	}
	for _, name := range chain {
		p, known := catalog.ProviderOf(&c.Genkit, *name)
		limit := p.MaxOptions
		if r.Multi {
			limit = p.MaxQuestions
		}
		switch n := len(r.Candidates); {
		case !known:
		case p.Generative && !generative:
			c.Errorf(name, "%s is a generative model", *name).Helpf("set engine: generative on the router of %s", c.Of(r).Owner())
		case !p.Generative && generative:
			c.Errorf(name, "%s is a decision model", *name).Helpf("set engine: decision on the router of %s", c.Of(r).Owner())
		case limit > 0 && n > limit:
			c.Errorf(&r.Candidates, "%s takes at most %d candidates, and there are %d", *name, limit, n)
		case limit > 0 && n == 1 && !r.Multi && !c.Has(&r.Multi):
			c.Errorf(&r.Candidates, "%s needs at least two candidates to choose from", *name).Helpf("to ask yes or no of one, set multi: true")
		}
	}
}

// models checks every model's name, used or not.
func (c *checker) models() {
	var prefixes []string
	for _, p := range catalog.Providers(&c.Genkit) {
		prefixes = append(prefixes, p.Prefix)
	}
	for _, o := range c.Origins {
		if _, isName := o.Field.(*string); !isName || o.Key.Is != "model" || o.Invalid || o.Text == "" && !strings.HasSuffix(o.Path, "]") {
			continue
		}
		switch prefix, id, _ := strings.Cut(o.Text, "/"); {
		case len(o.Uses) > 0 && o.Uses[0].At.From <= len(prefix):
			o.Errorf(c.Diags, "a model's provider cannot come from %v", o.Uses[0].Ref).Helpf("it decides what is linked; the part after the slash can")
		case id == "":
			o.Errorf(c.Diags, "a model must be written as provider/name").Help = diag.DidYouMean("", prefixes)
		case !slices.Contains(prefixes, prefix):
			o.Errorf(c.Diags, "unknown model provider %q", prefix).Help = diag.DidYouMean(prefix, prefixes)
		}
	}
}

func (c *checker) genkit(g *settings.Genkit) {
	all := catalog.Providers(g)
	builtin := len(all) - len(g.SystemOne.Custom)
	for i := range g.SystemOne.Custom {
		server := &g.SystemOne.Custom[i]
		taken := slices.ContainsFunc(all[:builtin+i], func(p catalog.Provider) bool { return p.Prefix == server.Provider })
		if server.Provider != "" && (taken || strings.Contains(server.Provider, "/")) {
			c.Errorf(&server.Provider, "provider %q must be a prefix of its own, with no slash", server.Provider)
		}
		c.Ignored("since a state is always text", &server.Images)
	}
}

// chain checks what concerns the routers of a route together.
func (c *checker) chain(routers []*settings.Router) {
	hasTTL := false
	for i, r := range routers {
		if r.Type == "ai" && r.Shadow && i+1 == len(routers) {
			c.Refuse("needs a fallback router, to decide in its place", &r.Shadow)
		}
		h := r.History
		if h == nil || c.Of(h).Invalid || r.Type != "ai" && r.Type != "sticky" {
			continue
		}
		c.constantKey(&h.Key)
		if o := c.Of(&h.TTL); o == nil && !hasTTL {
			c.Needs(h, &h.TTL, "history is never kept for good, so it", "ttl")
		} else if o != nil && !o.Invalid && o.Uses == nil && h.TTL == 0 {
			o.Errorf(c.Diags, "ttl must be above 0")
		}
		hasTTL = true
		if h.Record.State == "summary" {
			c.Needs(&h.Record, &h.Record.Summary, "state: summary", "summary")
		} else {
			c.Refuse("needs state: summary, or it is not what the store keeps", &h.Record.Summary)
		}
	}
}
