// Package durable writes files so that they survive a crash of the machine.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// SyncFolder makes the names of a folder's files durable.
func SyncFolder(dir string) error {
	if runtime.GOOS == "windows" { // which has no such call
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Replace writes data to the file temporary and renames that to path, so a
// crash leaves the old content or the new. Both must be in one folder.
func Replace(path, temporary string, data []byte, mode os.FileMode) error {
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	_ = SyncFolder(filepath.Dir(path)) // not every file system can
	return nil
}
