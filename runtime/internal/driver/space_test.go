package driver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/iotest"
)

func newSpace() (BodySpace, *replies) {
	r := new(replies)
	return BodySpace{r, make(chan struct{}, 1)}, r
}

func TestBodiesAroundEachBound(t *testing.T) {
	space, used := newSpace()
	for _, size := range []int{0, 1, SmallBody, SmallBody + 1, growth * SmallBody, growth*SmallBody + 1, 3 << 20} {
		for _, limit := range []int{size - 1, size, size + 1, 10 << 20} {
			c, body := Claim{Space: space}, bytes.Repeat([]byte("abc"), size)[:size]
			got, err := c.ReadAll(t.Context(), iotest.HalfReader(bytes.NewReader(body)), max(limit, 0))
			if tooLarge := size > max(limit, 0); errors.Is(err, ErrTooLarge) != tooLarge || !tooLarge && !bytes.Equal(got, body) {
				t.Errorf("%d bytes within %d: got %d, %v", size, limit, len(got), err)
			}
			c.Release()
			if used.bytes != 0 {
				t.Fatalf("%d bytes within %d: %d stay reserved", size, limit, used.bytes)
			}
		}
	}
}

func TestSenderThatStallsHoldsLittle(t *testing.T) {
	space, used := newSpace()
	c := Claim{Space: space}
	_, err := c.ReadAll(t.Context(), io.MultiReader(bytes.NewReader(make([]byte, 100<<10)), iotest.ErrReader(context.Canceled)), 10<<20)
	if !errors.Is(err, context.Canceled) || used.bytes != growth*SmallBody {
		t.Errorf("it holds %d bytes: %v", used.bytes, err)
	}
}

func TestReadersThatFillTheSpaceAllFinish(t *testing.T) {
	space, _ := newSpace()
	var readers, halfway sync.WaitGroup
	const count = maxReplyBytes / (4 << 20)
	halfway.Add(count)
	for range count {
		readers.Go(func() {
			c := Claim{Space: space}
			defer c.Release()
			first := c.Cover(t.Context(), 4<<20, 10<<20)
			halfway.Done()
			halfway.Wait()
			if err := errors.Join(first, c.Cover(t.Context(), 10<<20, 10<<20)); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}
