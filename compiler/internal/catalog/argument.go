package catalog

import (
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// An Argument describes what a driver's constructor takes after its keys. The planner turns it
// into code, and links what that needs. Packages are below runtime, and pointers lead into the spec.
type Argument interface{ argument() }

type (
	// An Option is a call of a function. Cause is the key that asks for it, and Keys are what it is given.
	Option struct {
		Package, Func string
		Cause         any
		Keys          []any
	}
	// A Function is passed without being called.
	Function struct {
		Package, Name string
		Cause         any
	}
	// Nil stands for something that the spec does not ask for.
	Nil struct{}
	// A Program is the message.Render of a jq program with one output, or nil if JQ is not set.
	Program struct{ JQ *settings.JQ }
	// A Splitter is a transform.Split, or nil if Program is not set.
	Splitter struct {
		Program *settings.JQ
		CSV     *settings.CSV
	}
	// An EgressGuard is the option that holds URL to egress. It is left out unless URL depends on the message.
	EgressGuard struct{ URL *settings.Template }
	// Replies are the options by which a listener answers requests itself: its provider's handshake, then its rules.
	Replies struct{ Keys *settings.HTTPListen }
	// A DescriptorSet is the content of the file that Keys name.
	DescriptorSet struct{ Keys *settings.Descriptors }
	// BatchOf is the *settings.Batch of the destination that has Keys, or nil.
	BatchOf struct{ Keys settings.Driver }
	// A ChatModel is the model with a name.
	ChatModel struct{ Name *string }
	// Plugins is the name of the type, and then each of the spec's plugins.
	Plugins struct{ Type string }
	// FixedStart is the text with which every rendering of Template begins.
	FixedStart struct{ Template *settings.Template }
	// BufferPath is the folder of the disk buffer, or "".
	BufferPath struct{}
	// UsesStore adds no argument. It gives the relay a store, which the driver finds when it opens.
	UsesStore struct{ Cause any }
)

func (Option) argument()        {}
func (Function) argument()      {}
func (Replies) argument()       {}
func (Nil) argument()           {}
func (Splitter) argument()      {}
func (Program) argument()       {}
func (EgressGuard) argument()   {}
func (DescriptorSet) argument() {}
func (BatchOf) argument()       {}
func (ChatModel) argument()     {}
func (Plugins) argument()       {}
func (FixedStart) argument()    {}
func (BufferPath) argument()    {}
func (UsesStore) argument()     {}

// option returns the call of a function that takes the block that asks for it.
func option(pkg, function string, block any) Option {
	return Option{Package: pkg, Func: function, Cause: block, Keys: []any{block}}
}

// guards returns the options of a listener. The cheapest check refuses first.
func guards(tls *settings.TLS, a *settings.Auth) (options []Argument) {
	if tls.On() {
		options = append(options, option("auth", "TLS", tls))
	}
	if a == nil {
		return options
	}
	if len(a.IPAllow) > 0 {
		options = append(options, Option{Package: "auth", Func: "IPAllow", Cause: &a.IPAllow, Keys: []any{&a.IPAllow, &a.TrustedProxies}})
	}
	if a.Bearer != nil {
		options = append(options, option("auth", "Bearer", a.Bearer))
	}
	if a.APIKey != nil {
		options = append(options, option("auth", "APIKey", a.APIKey))
	}
	if a.JWT != nil {
		options = append(options, option("auth/jwt", "New", a.JWT))
	}
	if a.HMAC != nil {
		options = append(options, option("auth", "HMAC", a.HMAC))
	}
	if a.Webhook != nil {
		options = append(options, option("auth", "Webhook", a.Webhook))
	}
	if a.SNS != nil {
		options = append(options, option("auth/sns", "New", a.SNS))
	}
	return options
}
