package settings

import (
	"strings"
	"time"
)

// OpenAIListen is a source that serves OpenAI's Chat Completions API.
type OpenAIListen struct {
	// The address to serve on. It can be shared with http, ws and sse on other paths.
	Listen string `key:"listen,required" is:"address"`
	// The path of the clients' base URL.
	Path string `key:"path" is:"path" default:"/v1"`
	// Serve TLS.
	TLS *TLS `key:"tls,wired"`
	// Who may call. A client's API key arrives as a bearer token. Signatures do not apply.
	Auth *Auth `key:"auth,wired"`
	// The names that /models lists. A request may name any other.
	Models []string `key:"models" default:"hikyaku"`
	// The time allowed for a request, up to the end of its answer.
	Timeout time.Duration `key:"timeout" default:"5m"`
}

// Prefix returns what the paths that it serves start with, to the last slash.
func (s OpenAIListen) Prefix() string { return strings.TrimSuffix(s.WithDefaults().Path, "/") + "/" }

// Model is a destination that has a language model answer a Chat Completions request.
type Model struct {
	// The model, as provider/name.
	Model string `key:"model,required,wired" is:"model"`
	// Defaults for the settings that a request leaves out.
	Generation Generation `key:"generation"`
}

// ModelTimeout is the default timeout of a model destination.
const ModelTimeout = 2 * time.Minute

// Generation holds the defaults of the requests to a model.
type Generation struct {
	// The sampling temperature, from 0 to 2. Higher values give more varied answers.
	Temperature *float64 `key:"temperature"`
	// The most tokens of an answer.
	MaxTokens int `key:"max_tokens"`
	// The model picks only among the likeliest tokens, whose probabilities add up to this. It is from 0 to 1.
	TopP *float64 `key:"top_p"`
	// The system prompt of a request that has none.
	System string `key:"system"`
}

func (OpenAIListen) driver() {}
func (Model) driver()        {}
