package intercept

import "context"

// An Enrich answers a call of the enrich transform, given its URL as rendered.
// Its error counts as the call's, so on_error applies to it.
type Enrich func(url string) (answer []byte, err error)

type enrichKey struct{}

// WithEnrich returns a context in which f answers every such call, in place of the network and the cache.
func WithEnrich(ctx context.Context, f Enrich) context.Context {
	return context.WithValue(ctx, enrichKey{}, f)
}

// EnrichOf returns the function that ctx holds, or nil.
func EnrichOf(ctx context.Context) Enrich {
	f, _ := ctx.Value(enrichKey{}).(Enrich)
	return f
}
