package host

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

// Masked returns a logger that hides secrets before they reach log.
func Masked(log *slog.Logger, masker *secret.Masker) *slog.Logger {
	return slog.New(maskingHandler{log.Handler(), masker})
}

type maskingHandler struct {
	slog.Handler
	masker *secret.Masker
}

func (h maskingHandler) Handle(ctx context.Context, r slog.Record) error {
	masked := slog.NewRecord(r.Time, r.Level, h.masker.Mask(r.Message), r.PC)
	for a := range r.Attrs {
		masked.AddAttrs(h.mask(a))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h maskingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	masked := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		masked[i] = h.mask(a)
	}
	return maskingHandler{h.Handler.WithAttrs(masked), h.masker}
}

func (h maskingHandler) WithGroup(name string) slog.Handler {
	return maskingHandler{h.Handler.WithGroup(name), h.masker}
}

func (h maskingHandler) mask(a slog.Attr) slog.Attr {
	switch v := a.Value.Resolve(); v.Kind() {
	case slog.KindString, slog.KindAny, slog.KindGroup:
		a.Value = slog.StringValue(h.masker.Mask(fmt.Sprint(v.Any())))
	default:
	}
	return a
}
