// Package disk opens the buffer that survives a crash, and imports one of an earlier format.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hikyakuc/hikyakuc/internal/durable"
	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/internal/spool"
)

// A buffer of an earlier format is a file. Its import goes in steps, after any
// of which the process may be killed:
//
//  1. Its records are copied to the folder PATH.importing, which is started afresh if the file is still at PATH.
//  2. The file is renamed PATH.imported.
//  3. The folder is renamed PATH.
//  4. The file is removed.
const (
	importing = ".importing"
	imported  = ".imported"
	locked    = ".lock"
	// importGroup is how many bytes share a sync.
	importGroup = 2 << 20
)

var errNoRoom = errors.New("it cannot be imported, and is unchanged: the volume needs as much free space as its messages take")

// Open opens or creates the buffer at path.
func Open(path string, o segment.Options, log *slog.Logger) (segment.Store, error) {
	path = followLink(path)
	if isFile(path) || exists(path+imported) {
		if err := upgrade(path, o, log); err != nil {
			return nil, err
		}
	}
	return segment.Open(path, o)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// upgrade takes whatever steps of an import are left. Only one process at a time does so.
func upgrade(path string, o segment.Options, log *slog.Logger) error {
	lock, err := segment.Lock(path + locked)
	if err != nil {
		return fmt.Errorf("it must become a folder, so its parent must be writable: %w", err)
	}
	defer os.Remove(lock.Name())
	defer lock.Close()
	if exists(path + imported) {
		return finishImport(path)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil || info.IsDir(): // another process has just imported it
		return err
	case info.Size() == 0:
		log.Warn("the buffer's file is empty; if it was cut short, its messages are gone", "path", path,
			"help", "if it held messages, restore a backup to another path and run hikyakuc buffer export")
		return os.Remove(path)
	}
	log.Info("importing a buffer of an earlier format", "path", path, "bytes", info.Size())
	return importFile(path, o)
}

// followLink keeps a buffer on the volume that a link leads to, even while nothing is there.
func followLink(path string) string {
	path = filepath.Clean(path)
	target, err := os.Readlink(path)
	switch {
	case err != nil: // it is no link
		return path
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}

func importFile(path string, o segment.Options) error {
	if err := copyRecords(path, path+importing, o); errors.Is(err, segment.ErrInUse) {
		return err
	} else if errors.Is(err, syscall.ENOSPC) {
		return errors.Join(errNoRoom, os.RemoveAll(path+importing))
	} else if err != nil {
		return errors.Join(fmt.Errorf("it cannot be imported, and is unchanged: %w", err), os.RemoveAll(path+importing))
	}
	if err := os.Rename(path, path+imported); err != nil {
		return fmt.Errorf("it must become a folder, so mount its parent in place of the file: %w", err)
	}
	return finishImport(path)
}

// finishImport takes the steps that follow the second.
func finishImport(path string) error {
	parent := filepath.Dir(path)
	if isFile(path) || exists(path) && exists(path+importing) {
		return fmt.Errorf("an import was cut short, and something else has since taken the path. The earlier messages are in %s. "+
			"Move the newer buffer away, start the relay, and then export and replay that one", path+imported)
	}
	if !exists(path) {
		if err := errors.Join(durable.SyncFolder(parent), os.Rename(path+importing, path)); err != nil {
			return err
		}
	}
	if err := durable.SyncFolder(parent); err != nil {
		return err
	}
	return os.Remove(path + imported)
}

// An importer makes its folder only once it has the file, and so keeps another relay's import whole.
type importer struct {
	folder     string
	options    segment.Options
	store      segment.Store
	appends    []segment.Append
	bytes      int
	unreadable int
}

func copyRecords(file, folder string, o segment.Options) error {
	o.Sync = true // the file is about to go
	i := &importer{folder: folder, options: o}
	err := spool.Read(file, i.add, i.setAside)
	if err == nil {
		err = i.flush()
	}
	if i.store != nil {
		err = errors.Join(err, i.store.Close())
	}
	return err
}

func (i *importer) open() (err error) {
	if i.store != nil {
		return nil
	}
	if err = os.RemoveAll(i.folder); err == nil {
		i.store, err = segment.Open(i.folder, i.options)
	}
	return err
}

func (i *importer) add(old spool.Record) error {
	if err := i.open(); err != nil {
		return err
	}
	log, r := old.Converted()
	r.Payload = bytes.Clone(r.Payload)
	i.appends = append(i.appends, segment.Append{Log: i.store.Log(log), Record: r})
	if i.bytes += len(r.Payload); i.bytes < importGroup {
		return nil
	}
	return i.flush()
}

func (i *importer) flush() error {
	if err := i.open(); err != nil {
		return err
	}
	written := make(chan error, 1)
	i.store.Write(i.appends, func(err error) { written <- err })
	i.appends, i.bytes = nil, 0
	return <-written
}

func (i *importer) setAside(frame []byte) error {
	if err := i.open(); err != nil {
		return err
	}
	i.unreadable++
	name := fmt.Sprint("imported.", i.unreadable, segment.AsideExtension)
	i.options.Report(fmt.Errorf("%w, and was set aside as %s", segment.ErrUnreadable, name))
	file, err := os.OpenFile(filepath.Join(i.folder, name), os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(frame)
	return errors.Join(err, file.Close(), durable.SyncFolder(i.folder))
}
