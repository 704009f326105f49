package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hikyakuc/hikyakuc/runtime/internal/answers"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/table"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Table returns a table whose rows a query finds.
func Table(s settings.Table) *table.Table { return &table.Table{Settings: s, Load: loadQuery} }

// lastSemicolon cannot stand inside another query.
var lastSemicolon = regexp.MustCompile(`;(\s|--[^\n']*)*$`)

type query struct {
	sql     string
	timeout time.Duration
	cache   *answers.Cache // nil if there is none
	pool    func() (*pgxpool.Pool, error)
}

func loadQuery(s settings.Table) (table.Rows, error) {
	q := &query{
		sql:     "with found as (" + lastSemicolon.ReplaceAllString(s.SQL, "") + "\n) select row_to_json(found.*) from found limit 2",
		timeout: s.Timeout,
		pool:    sync.OnceValues(func() (*pgxpool.Pool, error) { return openPool(s.URL) }),
	}
	if s.Cache > 0 {
		q.cache = answers.NewCache(s.Cache)
	}
	_, err := ParseURL(s.URL)
	return q, err
}

func (q *query) Close() {
	if pool, err := q.pool(); err == nil {
		pool.Close()
	}
}

// Check has the server prepare the query.
func (q *query) Check(ctx context.Context, _ string) error {
	pool, err := q.pool()
	if err != nil {
		return err
	}
	return check(ctx, pool, q.sql)
}

func (q *query) Find(ctx context.Context, key string) (value.Value, bool, error) {
	if q.cache != nil {
		if row, ok := q.cache.Get(key); ok {
			return row, true, nil
		}
	}
	rows, err := q.run(ctx, key)
	switch {
	case err != nil:
		return value.Null, false, failedQuery{driver.Classify(err)}
	case len(rows) == 0:
		return value.Null, false, nil
	case len(rows) > 1:
		return value.Null, false, secret.NewDetailed("several rows have the key", fmt.Sprintf("several rows have the key %.200q", key))
	}
	text := value.AppendCompact(nil, value.View(rows[0][0]))
	row, ok := value.Parse(value.View(text))
	if !ok {
		return value.Null, false, errors.New("the row is nested too deeply")
	}
	if q.cache != nil {
		q.cache.Put(strings.Clone(key), row, cap(text))
	}
	return row, true, nil
}

func (q *query) run(ctx context.Context, key string) ([][][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	pool, err := q.pool()
	if err != nil {
		return nil, err
	}
	conn, statement, err := prepare(ctx, pool, q.sql)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	result := conn.Conn().PgConn().ExecPrepared(ctx, statement.Name, [][]byte{append([]byte{}, key...)}, nil, nil).Read()
	if result.Err == nil {
		return result.Rows, nil
	}
	if isBadData(result.Err) {
		_ = conn.Conn().Deallocate(ctx, q.sql) // in case the key's column has been widened; a failure closes the connection
	} else {
		discard(ctx, conn)
	}
	return nil, classify(result.Err)
}

// A failedQuery is a [driver.ServiceError].
type failedQuery struct{ failure *driver.Error }

func (f failedQuery) Error() string          { return f.failure.Error() }
func (f failedQuery) Detail() string         { return driver.Explain(f.failure) }
func (f failedQuery) Failure() *driver.Error { return f.failure }
