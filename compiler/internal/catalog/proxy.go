package catalog

import (
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// The drivers of the LLM proxy.
var (
	proxySources = Table{
		{
			Type: "openai", Mode: "listen", Settings: keys[settings.OpenAIListen](),
			Package: "llm", Constructor: "Listen", Library: "net/http",
			Check: checks((*Checker).openAIListen), Arguments: typed(openAIListenArguments),
			Acks: always,
		},
	}
	proxyDestinations = Table{
		{
			Type: "model", Settings: keys[settings.Model](),
			Package: "llm", Constructor: "New", Library: "net/http",
			Check: checks((*Checker).model), Arguments: typed(modelArguments),
			Timeout: settings.ModelTimeout,
		},
	}
)

func openAIListenArguments(k *settings.OpenAIListen) []Argument { return guards(k.TLS, k.Auth) }
func modelArguments(k *settings.Model) []Argument               { return []Argument{ChatModel{&k.Model}} }

func (c *Checker) openAIListen(k *settings.OpenAIListen) {
	c.tlsServer(c.sourceOf(k), &k.TLS, false)
	c.unsigned(k.Auth)
}

func (c *Checker) model(m *settings.Model) {
	o := c.Of(m)
	if p, known := ProviderOf(&c.Genkit, m.Model); known && !p.Generative {
		c.Errorf(&m.Model, "%s is a decision model, which cannot chat", m.Model)
	}
	c.within(&m.Generation.Temperature, 2)
	c.within(&m.Generation.TopP, 1)
	switch holder := o.Field.(type) {
	case *settings.Destination:
		c.Refuse("cannot be used with type model, which answers one request at a time", &holder.Batch)
	case *settings.Member:
		if group, ok := o.Parent.Parent.Field.(*settings.Destination); ok && group.Batch != nil {
			c.Errorf(&holder.Type, "a model answers one request at a time, and its group batches")
		}
	case **settings.DeadLetter:
		c.Errorf(&(*holder).Type, "a model cannot keep dead letters")
	}
	if d, ok := o.Field.(*settings.Destination); ok && c.DeadLetter != nil {
		for i, name := range c.DeadLetter.Fallback {
			if name == d.Name {
				c.Errorf(&c.DeadLetter.Fallback[i], "a model cannot keep dead letters")
			}
		}
	}
}

func (c *Checker) within(field **float64, most float64) {
	if f := *field; f != nil && (*f < 0 || *f > most) && !c.Of(field).Invalid {
		c.Errorf(field, "%s must be from 0 to %v", c.Of(field).Key.Name, most)
	}
}
