package toolchain

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

var errInterrupted = errors.New("the build was interrupted")

// inScratch runs work with a temporary folder. SIGINT and SIGTERM end the work
// and not the process, so that its commands are stopped and the folder is removed.
func inScratch(ctx context.Context, work func(ctx context.Context, scratch string) error) error {
	building, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "hikyakuc-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.Abs(scratch); err != nil {
		return err
	}
	err = work(building, scratch)
	if building.Err() != nil && ctx.Err() == nil {
		return errInterrupted
	}
	return err
}
