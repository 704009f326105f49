package journal

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// A session runs statements whose parameters are written "?". After its first error it does nothing.
type session struct {
	ctx      context.Context
	on       connection
	database *Database
	err      error
}

// A connection is a database or a transaction.
type connection interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

// direct returns a session in which each statement stands alone.
func (j *Journal) direct(ctx context.Context) *session {
	return &session{ctx: ctx, on: j.db, database: &j.database, err: j.migrate(ctx)}
}

// update runs work in a transaction.
func (j *Journal) update(ctx context.Context, work func(*session)) error {
	if err := j.migrate(ctx); err != nil {
		return err
	}
	return j.transact(ctx, work)
}

func (j *Journal) transact(ctx context.Context, work func(*session)) error {
	tx, err := j.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	s := &session{ctx: ctx, on: tx, database: &j.database}
	work(s)
	if s.err != nil {
		_ = tx.Rollback() // the first error says more
		return s.err
	}
	return tx.Commit()
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *session) spell(query string) string {
	if !s.database.Numbered {
		return query
	}
	var out strings.Builder
	for i, piece := range strings.Split(query, "?") {
		if i > 0 {
			out.WriteString("$" + strconv.Itoa(i))
		}
		out.WriteString(piece)
	}
	return out.String()
}

// exec returns the number of rows that it changed.
func (s *session) exec(query string, args ...any) (changed int64) {
	if s.err != nil {
		return 0
	}
	var result sql.Result
	if result, s.err = s.on.ExecContext(s.ctx, s.spell(query), args...); s.err == nil {
		changed, s.err = result.RowsAffected()
	}
	return changed
}

// each scans every row into columns, and then calls visit, which must not use s.
func (s *session) each(query string, args []any, visit func(), columns ...any) {
	if s.err != nil {
		return
	}
	rows, err := s.on.QueryContext(s.ctx, s.spell(query), args...)
	if err != nil {
		s.err = err
		return
	}
	for s.err == nil && rows.Next() {
		if s.err = rows.Scan(columns...); s.err == nil {
			visit()
		}
	}
	s.fail(errors.Join(rows.Err(), rows.Close()))
}

// row reports whether the query has one.
func (s *session) row(query string, args []any, columns ...any) (found bool) {
	s.each(query, args, func() { found = true }, columns...)
	return found
}

// numbers returns the one column of a query.
func (s *session) numbers(query string, args ...any) (all []int64) {
	var n int64
	s.each(query, args, func() { all = append(all, n) }, &n)
	return all
}

// rowsAtOnce is how many rows one statement inserts.
const rowsAtOnce = 16

// insert adds rows of width values each to a table.
func (s *session) insert(table string, width int, values []any, onConflict string) {
	whole := len(values) - len(values)%(width*rowsAtOnce)
	s.insertBy(rowsAtOnce, table, width, values[:whole], onConflict)
	s.insertBy((len(values)-whole)/width, table, width, values[whole:], onConflict)
}

func (s *session) insertBy(rows int, table string, width int, values []any, onConflict string) {
	if s.err != nil || len(values) == 0 {
		return
	}
	tuples := strings.Repeat(", ("+marks(width)+")", rows)[2:]
	statement, err := s.on.PrepareContext(s.ctx, s.spell(s.database.Insert+" INTO "+table+" VALUES "+tuples+" ON CONFLICT "+onConflict))
	if err != nil {
		s.err = err
		return
	}
	defer statement.Close()
	ctx := s.ctx
	if !s.database.Numbered { // SQLite would start a goroutine to watch the context of each statement
		ctx = context.WithoutCancel(ctx)
	}
	for chunk := range slices.Chunk(values, rows*width) {
		if _, s.err = statement.ExecContext(ctx, chunk...); s.err != nil {
			return
		}
	}
}

// marks returns n parameters.
func marks(n int) string { return strings.Repeat(", ?", n)[2:] }

// list returns numbers, of which there are some, as the operand of IN.
func list(numbers []int64) string {
	var text []byte
	for _, n := range numbers {
		text = strconv.AppendInt(append(text, ','), n, 10)
	}
	return "(" + string(text[1:]) + ")"
}

// storable returns text as every database takes it.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
