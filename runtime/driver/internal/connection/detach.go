package connection

import "context"

// Detach returns what call does, or the error of ctx if that ends first. The call
// then runs on, so it must own what it uses, and end when its connection closes.
func Detach[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var result, zero T
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
