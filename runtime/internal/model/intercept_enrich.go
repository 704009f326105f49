package model

import "context"

// An EnrichInterceptor answers a call of the enrich transform, given its URL as rendered.
// Its error counts as the call's, so on_error applies to it.
type EnrichInterceptor func(url string) (answer []byte, err error)

type enrichKey struct{}

// WithEnrichInterceptor returns a context in which f answers every such call, in place of the network and the cache.
func WithEnrichInterceptor(ctx context.Context, f EnrichInterceptor) context.Context {
	return context.WithValue(ctx, enrichKey{}, f)
}

// EnrichInterceptorOf returns the function that ctx holds, or nil.
func EnrichInterceptorOf(ctx context.Context) EnrichInterceptor {
	f, _ := ctx.Value(enrichKey{}).(EnrichInterceptor)
	return f
}
