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
		// A failure undoes the whole transaction anyway, so SQLite need not copy pages to undo one statement.
		Insert: "INSERT OR FAIL",
		Size:   `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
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
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	if err := create(path, address.String()); err != nil && !errors.Is(err, os.ErrExist) && !isPassing(err) {
		return nil, err
	}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "temp_store(MEMORY)", "journal_size_limit(16777216)",
		"wal_autocheckpoint(1500)", "cache_size(-8000)",
	}}
	address.RawQuery = options.Encode()
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(4)
	return db, nil
}

// create makes a file that only its owner can read, as SQLite would not.
// A page of the usual 4 KiB holds only two typical entries, and each page costs several system calls.
// Pages above 8 KiB lose again where ids come in no order, since each entry then changes its own page of an index.
func create(path, address string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", address)
	if err != nil {
		return err
	}
	_, err = db.Exec(`PRAGMA page_size = 8192; PRAGMA journal_mode = WAL`)
	return errors.Join(err, db.Close())
}
