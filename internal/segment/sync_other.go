//go:build !linux

package segment

import "os"

func syncData(file *os.File) error { return file.Sync() }
