package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Destination runs a statement for each message, with the parameters that args gives. The messages of one
// call share a round trip and a transaction. If the server refuses one, the others go in without it.
func Destination(s settings.PostgresOutput, args message.Render) driver.Destination {
	return &destination{settings: s, args: args}
}

type destination struct {
	settings settings.PostgresOutput
	args     message.Render
	pool     *pgxpool.Pool
}

func (d *destination) Open(*driver.Host) (err error) {
	d.pool, err = openPool(d.settings.URL)
	return err
}

func (d *destination) Close() error {
	d.pool.Close()
	return nil
}

// shownKeys has args as a template, which tests and diffs render.
type shownKeys struct {
	settings.PostgresOutput
	Args settings.Template `key:"args"`
}

// Keys makes it a [driver.Keyed].
func (d *destination) Keys() settings.Driver {
	return &shownKeys{d.settings, settings.Template{Func: d.args}}
}

// KeepsOrder makes it a [driver.Merger].
func (*destination) KeepsOrder() bool { return true }

// Check has the server prepare the statement.
func (d *destination) Check(ctx context.Context, _ string) error {
	return check(ctx, d.pool, d.settings.SQL)
}

func check(ctx context.Context, pool *pgxpool.Pool, sql string) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return unavailable(err)
	}
	defer conn.Release()
	if _, err := conn.Conn().PgConn().Prepare(ctx, "", sql, nil); err != nil {
		return unavailable(err)
	}
	return nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	var errs [1]error
	d.SendBatch(ctx, []*message.Message{m}, errs[:])
	return nil, errs[0]
}

func (d *destination) SendBatch(ctx context.Context, msgs []*message.Message, errs []error) {
	clear(errs)
	conn, statement, err := prepare(ctx, d.pool, d.settings.SQL)
	if err != nil {
		failRest(errs, err)
		return
	}
	defer conn.Release()
	w := &writer{conn: conn.Conn(), args: d.args}
	w.use(statement)
	if w.write(ctx, msgs, errs) != nil {
		discard(ctx, conn)
	}
}

// failRest gives err to each message that has no error of its own.
func failRest(errs []error, err error) {
	for i := range errs {
		errs[i] = cmp.Or(errs[i], err)
	}
}

// A writer serves one call of SendBatch.
type writer struct {
	conn      *pgx.Conn
	statement *pgconn.StatementDescription
	fresh     bool // whether statement was prepared during this call
	args      message.Render
	encoder   encoder
	rendered  []byte
}

func (w *writer) use(statement *pgconn.StatementDescription) {
	w.statement, w.encoder.parameters = statement, parametersOf(w.conn.TypeMap(), statement.ParamOIDs)
}

// write commits msgs in order, and returns the error that stopped it. It finds those that the
// server refuses by halving, since a deferred constraint does not say which statement broke it.
func (w *writer) write(ctx context.Context, msgs []*message.Message, errs []error) error {
	err := w.commit(ctx, msgs, errs)
	switch {
	case err == nil:
		return nil
	case !isBadData(err):
		failRest(errs, classify(err))
		return err
	case !w.fresh:
		changed, err := w.prepareAgain(ctx)
		if err != nil {
			failRest(errs, unavailable(err))
			return err
		}
		if changed {
			return w.write(ctx, msgs, errs)
		}
	}
	if len(msgs) == 1 {
		errs[0] = classify(err)
		return nil
	}
	half := len(msgs) / 2
	if err := w.write(ctx, msgs[:half], errs[:half]); err != nil {
		failRest(errs[half:], unavailable(errors.New("an earlier message of its batch must be sent again first")))
		return err
	}
	return w.write(ctx, msgs[half:], errs[half:])
}

// prepareAgain reports whether the types of the parameters have changed. A
// statement keeps them when a column is widened, and would refuse values that now fit.
func (w *writer) prepareAgain(ctx context.Context) (changed bool, err error) {
	old := w.statement
	if err := w.conn.Deallocate(ctx, old.SQL); err != nil {
		return false, err
	}
	statement, err := w.conn.Prepare(ctx, old.SQL, old.SQL)
	if err != nil {
		return false, err
	}
	w.use(statement)
	w.fresh = true
	return !slices.Equal(old.ParamOIDs, statement.ParamOIDs), nil
}

// commit runs the statement for each message that has no error, in one transaction. It notes the errors of args.
func (w *writer) commit(ctx context.Context, msgs []*message.Message, errs []error) error {
	var batch pgconn.Batch
	for i, m := range msgs {
		if errs[i] != nil {
			continue
		}
		var values [][]byte
		if values, errs[i] = w.values(m); errs[i] == nil {
			batch.ExecStatement(w.statement, values, nil, nil)
		}
	}
	return w.conn.PgConn().ExecBatch(ctx, &batch).Close()
}

func (w *writer) values(m *message.Message) (_ [][]byte, err error) {
	if w.rendered, err = w.args(w.rendered[:0], m); err != nil {
		return nil, argsError(err)
	}
	args, _ := value.Parse(value.View(w.rendered)) // no output is null
	if args.Kind() != value.KindArray {
		return nil, argsError(errors.New("it must give one array"))
	}
	return w.encoder.encode(args)
}
