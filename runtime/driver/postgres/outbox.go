package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// queryTimeout bounds each query of a source, so that a server which has gone silent is noticed.
const queryTimeout = 30 * time.Second

// An outbox is a table, as one connection reaches it.
type outbox struct {
	conn *pgx.Conn
	// work ends when the relay gives up. A query that a stop cut short would take the connection with it.
	work context.Context
	oid  uint32
	name string

	selectSQL, deleteSQL string
}

// A row is one version of a row of an outbox.
type row struct {
	// name is the whole primary key as one text.
	name string
	// identity has the columns of the primary key, and then the transaction that wrote this version.
	identity []string
	json     []byte
}

const describeSQL = `
select c.oid, c.oid::regclass::text, has_table_privilege(c.oid, 'delete'),
	array(select quote_ident(a.attname) from unnest(k.conkey) with ordinality u(num, place)
		join pg_attribute a on a.attrelid = c.oid and a.attnum = u.num order by u.place),
	array(select format_type(a.atttypid, a.atttypmod) from unnest(k.conkey) with ordinality u(num, place)
		join pg_attribute a on a.attrelid = c.oid and a.attnum = u.num order by u.place)
from pg_class c left join pg_constraint k on k.conrelid = c.oid and k.contype = 'p'
where c.oid = $1::text::regclass and not pg_is_in_recovery()`

// connectOutbox checks that the table can serve as one.
func connectOutbox(ctx, work context.Context, config *pgx.ConnConfig, s *settings.PostgresInput) (*outbox, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	o := &outbox{conn: conn, work: work}
	if err := o.describe(ctx, s); err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

func (o *outbox) describe(ctx context.Context, s *settings.PostgresInput) error {
	var mayDelete bool
	var columns, types []string
	switch err := o.conn.QueryRow(ctx, describeSQL, s.Table).Scan(&o.oid, &o.name, &mayDelete, &columns, &types); {
	case errors.Is(err, pgx.ErrNoRows):
		return errors.New("the server is a standby, on which no row can be deleted")
	case err != nil:
		return err
	case len(columns) == 0:
		return fmt.Errorf("table %s has no primary key", o.name)
	case !mayDelete:
		return fmt.Errorf("the user may not delete from table %s", o.name)
	}
	o.writeSQL(append(columns, "xmin"), append(types, "xid"), s.OrderBy)
	for _, sql := range []string{o.selectSQL, o.deleteSQL} {
		if _, err := o.conn.Prepare(ctx, sql, sql); err != nil {
			return err
		}
	}
	// The server must notice a replica whose machine has gone, to free its locks.
	_, err := o.conn.Exec(ctx, "set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3; set tcp_user_timeout = 60000")
	return err
}

// writeSQL is given the columns of a row's identity, quoted, and their types.
func (o *outbox) writeSQL(columns, types []string, orderBy string) {
	var qualified, texts, arrays, names, matches []string
	for i, column := range columns {
		qualified = append(qualified, "t."+column)
		texts = append(texts, "t."+column+"::text")
		arrays = append(arrays, fmt.Sprintf("$%d::text[]", i+1))
		names = append(names, fmt.Sprint("c", i))
		matches = append(matches, fmt.Sprintf("t.%s = done.c%d::%s", column, i, types[i]))
	}
	key := strings.Join(qualified[:len(columns)-1], ", ")
	order := key
	if orderBy != "" {
		order = "t." + pgx.Identifier{orderBy}.Sanitize() + ", " + key
	}
	o.selectSQL = fmt.Sprintf("select row(%[1]s)::text, array[%s], row_to_json(t.*)::text from %s t "+
		"where row(%[1]s)::text not in (select unnest($1::text[])) order by %[4]s limit $2", key, strings.Join(texts, ", "), o.name, order)
	o.deleteSQL = fmt.Sprintf("delete from %s t using unnest(%s) done(%s) where %s",
		o.name, strings.Join(arrays, ", "), strings.Join(names, ", "), strings.Join(matches, " and "))
}

func (o *outbox) close() {
	ctx, cancel := context.WithTimeout(o.work, time.Second)
	defer cancel()
	_ = o.conn.Close(ctx) // the socket is closed either way
}

// maxReadBytes ends a read once so much has been taken.
const maxReadBytes = 16 << 20

// oldest offers take the first limit rows, but for those named in except. It reports whether there may be more.
func (o *outbox) oldest(limit int, except []string, take func(row) bool) (more bool, err error) {
	ctx, cancel := context.WithTimeout(o.work, queryTimeout)
	defer cancel()
	rows, _ := o.conn.Query(ctx, o.selectSQL, except, limit) // rows has the error too
	defer rows.Close()
	seen, size := 0, 0
	for ; size < maxReadBytes && rows.Next(); seen++ {
		var r row
		if err := rows.Scan(&r.name, &r.identity, &r.json); err != nil {
			return false, err
		}
		if take(r) {
			size += len(r.json)
		}
	}
	rows.Close()
	return seen == limit || size >= maxReadBytes, rows.Err()
}

// delete leaves a row that has been updated since it was read, so that its new version is sent too.
func (o *outbox) delete(identities [][]string) error {
	if len(identities) == 0 {
		return nil
	}
	columns := make([]any, len(identities[0]))
	for i := range columns {
		column := make([]string, len(identities))
		for j, identity := range identities {
			column[j] = identity[i]
		}
		columns[i] = column
	}
	ctx, cancel := context.WithTimeout(o.work, queryTimeout)
	defer cancel()
	_, err := o.conn.Exec(ctx, o.deleteSQL, columns...)
	return err
}
