// Package postgres connects a relay to PostgreSQL: a destination that runs a
// statement, a source that empties an outbox table, and tables for lookups.
//
// What a message supplies reaches the server only as a parameter. No error holds the URL's password.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
)

var errURL = errors.New("url is not a PostgreSQL URL; percent-encode any / ? # or % in its password")

// ParseURL returns errors that never quote the password.
func ParseURL(text string) (*pgxpool.Config, error) {
	// With one of those signs in the password, a part of it would be taken for a host or a database, which errors name.
	u, err := url.Parse(text)
	if err != nil || u.Fragment != "" || strings.Contains(u.EscapedPath(), "@") || u.Path == "" && strings.Contains(u.RawQuery, "@") {
		return nil, errURL
	}
	config, err := pgxpool.ParseConfig(u.String())
	if err != nil {
		return nil, configError(err, u)
	}
	parameters := config.ConnConfig.RuntimeParams
	parameters["client_encoding"] = "UTF8"
	parameters["application_name"] = cmp.Or(parameters["application_name"], "hikyaku")
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	return config, nil
}

// configError gives the reason in err without the URL that it quotes.
func configError(err error, u *url.URL) error {
	reason := err.Error()
	if end := strings.LastIndex(reason, "`: "); end >= 0 {
		reason = reason[end+len("`: "):]
	}
	var masker secret.Masker
	password, _ := u.User.Password()
	for _, text := range []string{password, u.Query().Get("password"), u.Query().Get("sslpassword")} {
		masker.Add("password", text)
	}
	return errors.New("url: " + masker.Mask(reason))
}

// openPool connects to nothing until it is used.
func openPool(text string) (*pgxpool.Pool, error) {
	config, err := ParseURL(text)
	if err != nil {
		return nil, err
	}
	config.MinConns, config.MinIdleConns = 0, 0
	return pgxpool.NewWithConfig(context.Background(), config)
}

// prepare returns a connection that knows sql, to be released. Its error is never the fault of a message.
func prepare(ctx context.Context, pool *pgxpool.Pool, sql string) (*pgxpool.Conn, *pgconn.StatementDescription, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, nil, unavailable(err)
	}
	statement, err := conn.Conn().Prepare(ctx, sql, sql)
	if err != nil {
		conn.Release()
		return nil, nil, unavailable(err)
	}
	return conn, statement, nil
}

// discard closes a connection on which a statement has failed through no fault of its data. The
// server may have become a standby, or the statement may have been prepared for a table that has since changed.
func discard(ctx context.Context, conn *pgxpool.Conn) {
	_ = conn.Conn().Close(ctx) // it is of no more use either way
}
