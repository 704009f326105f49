package model

import (
	"context"
)

// An Interceptor answers for m, perhaps by asking it.
type Interceptor func(ctx context.Context, m Model, q *Question) (*Answer, error)

type key struct{}

// WithInterceptor returns a context in which every question goes to f.
func WithInterceptor(ctx context.Context, f Interceptor) context.Context {
	return context.WithValue(ctx, key{}, f)
}

// Ask puts q to m, or to the function that ctx holds.
func Ask(ctx context.Context, m Model, q *Question) (*Answer, error) {
	if f, ok := ctx.Value(key{}).(Interceptor); ok {
		return f(ctx, m, q)
	}
	return m.Ask(ctx, q)
}
