package transform

import (
	"context"
	"errors"
	"fmt"

	"github.com/hikyakuc/hikyakuc/internal/jsonpath"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

var errCannotRedact = errors.New("redact: the body is not JSON")

// Redact replaces the values at the JSONPaths with "[redacted]". A body in which
// they select nothing keeps its bytes. If a path is malformed, which the
// compiler rules out, every message fails.
func Redact(paths ...string) Step {
	return step(parse(paths))
}

// RedactAfterReshape is [Redact] for a body that an earlier step has reshaped. A message
// that is shown may still have the old shape, so there each path's last key is hidden at any depth.
func RedactAfterReshape(paths ...string) Step {
	parsed, err := parse(paths)
	var anywhere []jsonpath.Path
	for _, path := range parsed {
		anywhere = append(anywhere, path.Anywhere())
	}
	s := step(parsed, err)
	s.Hide = step(anywhere, err).Hide
	return s
}

func step(parsed []jsonpath.Path, pathErr error) Step {
	render := func(dst []byte, m *message.Message) ([]byte, error) {
		doc := m.JSON(nil)
		if !doc.Valid() {
			return dst, errCannotRedact
		}
		dst, _, err := jsonpath.Redact(dst, doc.Root(), parsed)
		return dst, err
	}
	apply := func(_ context.Context, m *message.Message) error {
		if pathErr != nil {
			return pathErr
		}
		body, err := m.Render(render)
		if err == nil && len(body) > 0 {
			m.SetBody(body)
		}
		return err
	}
	hide := func(m *message.Message) {
		// Where the paths cannot be followed, the values could be anywhere.
		if len(m.Body()) > 0 && apply(context.Background(), m) != nil {
			m.SetBody([]byte(`"[redacted]"`))
		}
	}
	return Step{Apply: apply, Hide: hide}
}

func parse(paths []string) (_ []jsonpath.Path, err error) {
	parsed := make([]jsonpath.Path, len(paths))
	for i, path := range paths {
		if parsed[i], err = jsonpath.Parse(path); err != nil {
			return nil, fmt.Errorf("redact: %s: %w", path, err)
		}
	}
	return parsed, nil
}
