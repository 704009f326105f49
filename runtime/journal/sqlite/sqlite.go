// Package sqlite keeps a journal in a file.
package sqlite

import (
	"cmp"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Database returns SQLite.
func Database() journal.Database {
	return journal.Database{
		Open:      open,
		IsPassing: isPassing,
		Types:     []string{"{key}", "INTEGER", "{blob}", "BLOB", "{clustered}", "WITHOUT ROWID"},
		Size:      `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
	}
}

// isPassing counts a failed write too, since that is how a quota or a full volume may show.
func isPassing(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	const primary = 0xff // the other bits refine a code
	return slices.Contains([]int{sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}, failure.Code()&primary)
}

func open(s settings.Journal) (*sql.DB, error) {
	if s.Path == "" {
		return nil, errors.New("path is empty")
	}
	path, err := filepath.Abs(s.Path)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return nil, err
	}
	// SQLite would let everybody read it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		if err := file.Close(); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "temp_store(MEMORY)", "journal_size_limit(16777216)",
	}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(4)
	return db, nil
}
