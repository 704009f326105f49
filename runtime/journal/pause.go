package journal

import (
	"context"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

// Pauses is part of [host.PauseStore].
func (j *Journal) Pauses(ctx context.Context) (all []host.Pause, _ error) {
	s := j.direct(ctx)
	var p host.Pause
	s.each(`SELECT destination, customer FROM journal_pauses ORDER BY 1, 2`, nil, func() { all = append(all, p) }, &p.Destination, &p.Key)
	return all, s.err
}

// SetPause is part of [host.PauseStore].
func (j *Journal) SetPause(ctx context.Context, p host.Pause, on bool) error {
	s := j.direct(ctx)
	if on {
		s.exec(`INSERT INTO journal_pauses VALUES (?, ?) ON CONFLICT DO NOTHING`, p.Destination, storable(p.Key))
	} else {
		s.exec(`DELETE FROM journal_pauses WHERE destination = ? AND customer = ?`, p.Destination, storable(p.Key))
	}
	return s.err
}
