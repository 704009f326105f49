package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// dataStates begin the SQLSTATEs that are about one row: too many rows for a subquery, a bad value, a
// constraint, a view's check option, a value too large for an index or nested too deeply, and an exception that a function raised.
var dataStates = []string{"21", "22", "23", "44", "54000", "54001", "P0"}

// isBadData reports whether the server refuses the parameters, and would take others.
func isBadData(err error) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	if e.Code == "42601" || e.Code == "XX000" { // as text search and some extensions call a value that they cannot parse
		return strings.Contains(e.Where, "portal parameter $") || strings.HasPrefix(e.File, "tsquery") || strings.HasPrefix(e.File, "tsvector")
	}
	// Row security shares its state with a missing privilege.
	return e.Routine == "ExecWithCheckOptions" || slices.ContainsFunc(dataStates, func(s string) bool { return strings.HasPrefix(e.Code, s) })
}

// classify describes the error of a statement that was given a message's values.
func classify(err error) *driver.Error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return driver.Classify(err)
	}
	bad := isBadData(e)
	if !bad && e.Routine != "exec_stmt_raise" {
		return unavailable(e)
	}
	// The server's words may quote the values.
	failure := driver.Fail(driver.Transient, fmt.Errorf("the server refused the values (SQLSTATE %s)", e.Code), tag(e))
	failure.Detail = strings.TrimSuffix(e.Message+"; "+e.Detail, "; ")
	if bad {
		failure.Class = driver.Permanent
	}
	return failure
}

// unavailable describes an error that any message would have met.
func unavailable(err error) *driver.Error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return driver.Classify(err)
	case strings.HasPrefix(e.Code, "28"): // the login
		return driver.Refuse(e, tag(e))
	case e.Code == "57014": // statement_timeout
		return driver.Fail(driver.Timeout, e, tag(e))
	case strings.HasPrefix(e.Code, "08"), strings.HasPrefix(e.Code, "57"), e.Code == "53300":
		return driver.Fail(driver.Transient, e, tag(e), "connect")
	}
	return driver.Fail(driver.Transient, e, tag(e))
}

func tag(e *pgconn.PgError) string { return "postgres:" + e.Code }
