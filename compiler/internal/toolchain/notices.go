package toolchain

import (
	"bytes"
	"context"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
	"github.com/hikyakuc/hikyakuc/internal/notices"
)

// Notices returns the licence texts of the libraries that the package links.
func (b Build) Notices(ctx context.Context) ([]byte, error) {
	var listing bytes.Buffer
	if err := b.command(ctx, &listing, slices.Clone(notices.ListArguments)...); err != nil {
		return nil, err
	}
	return notices.Of(&listing, plan.OurModule)
}
