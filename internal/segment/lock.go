package segment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ErrInUse says that a relay has the buffer open.
var ErrInUse = errors.New("another process has the file open")

// ErrNoBuffer says that a folder holds something else.
var ErrNoBuffer = errors.New("the folder holds other files, and no buffer; a new buffer needs an empty or missing folder")

var errNoFormat = fmt.Errorf("%w: the folder has lost its file %q", ErrDamaged, formatFile)

// lockFolder checks the folder's format, and keeps other processes out until the file is closed.
func lockFolder(dir string, flag int) (*os.File, error) {
	file, err := openLocked(filepath.Join(dir, formatFile), flag)
	if _, missing := os.Stat(dir); missing == nil && errors.Is(err, fs.ErrNotExist) {
		if len(filesEndingIn(dir, extension)) > 0 {
			return nil, errNoFormat
		}
		return nil, ErrNoBuffer
	}
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(file, 16))
	switch version := strings.TrimSpace(string(text)); {
	case err != nil, version == strconv.Itoa(Version):
	case version != "":
		err = fmt.Errorf("it has format %q, and this release reads formats 1 to %d; use the relay that wrote it", version, Version)
	case flag != os.O_RDONLY:
		_, err = fmt.Fprintln(file, Version)
		err = errors.Join(err, file.Sync())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Lock creates a file, and keeps other processes from locking it until it is closed.
func Lock(path string) (*os.File, error) { return openLocked(path, os.O_RDWR|os.O_CREATE) }
