package journal

import (
	"context"
	"time"
)

func (j *Journal) Flush(ctx context.Context) error { return j.flush(ctx) }

func (j *Journal) Prune(ctx context.Context, now time.Time) error { return j.prune(ctx, now) }

func (j *Journal) Exec(ctx context.Context, statement string) error {
	s := j.direct(ctx)
	s.exec(statement)
	return s.err
}
