// Package postgres keeps a journal in a database that replicas share.
package postgres

import (
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/hikyakuc/hikyakuc/runtime/driver/postgres"
	"github.com/hikyakuc/hikyakuc/runtime/journal"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Database returns PostgreSQL.
func Database() journal.Database {
	return journal.Database{
		Open: open, IsShared: true, Numbered: true, Insert: "INSERT",
		Types: []string{"{key}", "BIGINT", "{blob}", "BYTEA", "{clustered}", ""},
		Lock:  `SELECT pg_advisory_xact_lock(hashtext('hikyaku journal'))`,
	}
}

func open(s settings.Journal) (*sql.DB, error) {
	if s.URL == "" {
		return nil, errors.New("url is empty")
	}
	config, err := postgres.ParseURL(s.URL)
	if err != nil {
		return nil, err
	}
	// The best plan for a filter depends on its values, so none is kept.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	db := stdlib.OpenDB(*config.ConnConfig)
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(4)
	return db, nil
}
