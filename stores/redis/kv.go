package redis

import (
	"context"
	"time"
)

// milliseconds rounds up, since Redis refuses a ttl of 0.
func milliseconds(d time.Duration) int64 { return int64((d-1)/time.Millisecond) + 1 }

func (s *store) Get(ctx context.Context, k string) ([]byte, bool, error) {
	reply, err := s.do(ctx, repeatable, "get", s.names.value(k))
	if text, found := reply.(string); found {
		return []byte(text), true, nil
	}
	return nil, false, err
}

func (s *store) Set(ctx context.Context, k string, v []byte, ttl time.Duration) error {
	_, err := s.do(ctx, repeatable, "set", s.names.value(k), v, "px", milliseconds(ttl))
	return err
}

func (s *store) SetNX(ctx context.Context, k string, v []byte, ttl time.Duration) (bool, error) {
	reply, err := s.do(ctx, atMostOnce, "set", s.names.value(k), v, "px", milliseconds(ttl), "nx")
	return reply != nil, err
}

func (s *store) CompareAndSwap(ctx context.Context, k string, old, next []byte, ttl time.Duration) (bool, error) {
	args := []any{old}
	if next != nil {
		args = append(args, next, milliseconds(ttl))
	}
	reply, err := s.eval(ctx, atMostOnce, swapScript, []any{s.names.value(k)}, args...)
	return reply != nil, err
}

func (s *store) Incr(ctx context.Context, k string, ttl time.Duration) (int64, error) {
	reply, err := s.eval(ctx, atMostOnce, incrScript, []any{s.names.value(k)}, milliseconds(ttl))
	n, _ := reply.(int64)
	return n, err
}

func (s *store) Delete(ctx context.Context, k string) error {
	_, err := s.do(ctx, repeatable, "del", s.names.value(k))
	return err
}
