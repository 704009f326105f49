package driver

import "context"

type leaseKey struct{}

// WithLease returns a context for [Intake.Admit] that carries a lease. The lease
// derives from the host's Work, and ends when another replica has taken the
// source's messages over. What is still unsent is then settled as [Failed].
func WithLease(ctx, lease context.Context) context.Context {
	return context.WithValue(ctx, leaseKey{}, lease)
}

// LeaseOf returns the lease that ctx carries, or nil.
func LeaseOf(ctx context.Context) context.Context {
	lease, _ := ctx.Value(leaseKey{}).(context.Context)
	return lease
}
