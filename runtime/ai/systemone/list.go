package systemone

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Listed returns an error unless the model is among those at the models_path of its server, s.
func (c *client) Listed(ctx context.Context, s settings.SystemOneServer) error {
	root := *c.server.URL
	root.Path = strings.TrimSuffix(root.Path, strings.TrimPrefix(s.WithDefaults().Path, "/"))
	root.RawPath = ""
	req := &http.Request{Method: http.MethodGet, URL: root.JoinPath(s.ModelsPath), Host: c.server.Header.Get("Host"), Header: c.server.Header}
	req.URL.Path = "/" + strings.TrimPrefix(req.URL.Path, "/")
	reply, err := c.server.Exchange(req.WithContext(ctx), nil)
	if err != nil {
		return fmt.Errorf("%s: %w", s.ModelsPath, err)
	}
	if !mentions(reply.Any(), c.id) {
		return fmt.Errorf("%s does not list %q", s.ModelsPath, c.id)
	}
	return nil
}

// mentions reports whether text is a string anywhere in v, since the protocol gives the list no shape.
func mentions(v any, text string) bool {
	switch v := v.(type) {
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return mentions(item, text) })
	case map[string]any:
		return mentions(slices.Collect(maps.Values(v)), text)
	}
	return v == text
}
