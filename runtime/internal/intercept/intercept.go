// Package intercept lets the workbench stand between a relay and what it asks: models, and the services of enrich.
package intercept

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
)

// A Func answers for m, perhaps by asking it.
type Func func(ctx context.Context, m model.Model, q *model.Question) (*model.Answer, error)

type key struct{}

// With returns a context in which every question goes to f.
func With(ctx context.Context, f Func) context.Context { return context.WithValue(ctx, key{}, f) }

// Ask puts q to m, or to the function that ctx holds.
func Ask(ctx context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
	if f, ok := ctx.Value(key{}).(Func); ok {
		return f(ctx, m, q)
	}
	return m.Ask(ctx, q)
}
