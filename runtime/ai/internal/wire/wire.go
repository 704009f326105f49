// Package wire holds what the providers of models share: their connections, and
// the wording of their failures.
package wire

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/hikyakuc/hikyakuc/internal/version"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient/nethttp"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const maxReply = 8 << 20

// transport pools the connections to all models, so they outlive a reload.
var transport = nethttp.NewPool(httpclient.Network{})

// A Server is where a model is served. It must not change once it is in use.
type Server struct {
	URL *url.URL
	// Header is for the caller to send with every request.
	Header  http.Header
	secrets []string
}

// NewServer returns the server at a base URL, and reports to env if that is no URL.
func NewServer(env model.Env, modelName, base string) *Server {
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		env.Missing(fmt.Sprintf("model %s needs a base URL that starts with http:// or https://", modelName))
		u = &url.URL{}
	}
	if u.Path == "" {
		u.Path = "/" // or JoinPath would make a relative one
	}
	s := &Server{URL: u, Header: http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/json"},
		"User-Agent":   {"hikyakuc/" + version.Version},
	}}
	if u.User != nil {
		password, _ := u.User.Password()
		s.secrets = []string{password}
		s.SetSecret("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	return s
}

// SetSecret sets a header whose text no error may quote. It ignores an empty text.
func (s *Server) SetSecret(header, text string) {
	if text != "" {
		s.Header.Set(header, text)
		s.secrets = append(s.secrets, text)
	}
}

// SetBearer sets the key, if there is one.
func (s *Server) SetBearer(key string) {
	if key != "" {
		s.SetSecret("Authorization", "Bearer "+key)
	}
}

// Exchange sends one request that holds the turns, and returns the JSON object
// of a successful reply. It follows no redirect, which could carry a key elsewhere.
func (s *Server) Exchange(req *http.Request, turns []model.Turn) (value.Value, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return value.Null, err
	}
	return s.read(resp, turns)
}

func (s *Server) read(resp *http.Response, turns []model.Turn) (value.Value, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	reply, _ := value.Parse(value.View(body))
	switch {
	case resp.StatusCode/100 != 2 || refused(reply):
		return value.Null, s.refusal(resp, reply, turns)
	case err != nil:
		return value.Null, err
	case len(body) > maxReply:
		return value.Null, BadOutput(0, 0, "the reply is larger than 8 MiB")
	case reply.Kind() != value.KindObject:
		return value.Null, Garbled("the reply is not a JSON object")
	}
	return reply, nil
}

// Key returns the first of the named keys that is set. A provider's own server
// needs one, and env hears if there is none. A server at another base may not.
func Key(env model.Env, modelName, otherBase string, names ...string) string {
	key := env.Key(names...)
	if key == "" && otherBase == "" {
		env.Missing(fmt.Sprintf("model %s needs %s, as a secret or in the environment", modelName, names[0]))
	}
	return key
}

// Garbled is the failure of a reply that breaks the server's own protocol.
func Garbled(why string) error {
	return &model.Error{Reason: model.BadOutput, Garbled: true, Err: errors.New(why)}
}

// BadOutput is the failure of an answer that cannot be used. It cost tokens, of which some were output.
func BadOutput(tokens, outputTokens int, why string) error {
	return &model.Error{Reason: model.BadOutput, Tokens: tokens, OutputTokens: outputTokens, Err: errors.New(why)}
}
