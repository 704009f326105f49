// Package wire holds what the providers of models share: their connections, and
// the wording of their failures.
package wire

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/ai/model"
)

// MaxReply is the most that is read of a model's reply.
const MaxReply = 8 << 20

// ErrTooLarge is the failure of a reply past [MaxReply].
var ErrTooLarge = errors.New("the reply is larger than 8 MiB")

// Transport pools the connections to all models, so they outlive a reload.
var Transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	DisableCompression:  true,
	MaxIdleConnsPerHost: 1 << 16, // the relay's workers are the real bound
	IdleConnTimeout:     90 * time.Second,
}

// Key returns the first of the named keys that is set, and reports to env if none is.
func Key(env model.Env, modelName string, names ...string) string {
	key := env.Key(names...)
	if key == "" {
		env.Missing(fmt.Sprintf("model %s needs %s, as a secret or in the environment", modelName, names[0]))
	}
	return key
}

// URL parses the address of a model's server, and reports to env if it is none.
func URL(env model.Env, modelName, address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		env.Missing(fmt.Sprintf("model %s needs a base URL that starts with http:// or https://", modelName))
		return &url.URL{}
	}
	if u.Path == "" {
		u.Path = "/" // or JoinPath would make a relative one
	}
	return u
}

// BadOutput is the failure of a reply that cannot be used, and that cost tokens.
func BadOutput(tokens int, why string) error {
	return &model.Error{Reason: model.BadOutput, Tokens: tokens, Err: errors.New(why)}
}
