package settings

import "time"

// PostgresInput is a source that reads an outbox table, and deletes each row once its message is final.
type PostgresInput struct {
	// The server, as postgres://USER:PASSWORD@HOST/DATABASE. Its query takes libpq's parameters, such as sslmode.
	URL string `key:"url,required" is:"url postgres postgresql"`
	// The table, as SQL would name it. It must have a primary key.
	Table string `key:"table,required"`
	// The column in whose order rows are read. Default: the primary key.
	OrderBy string `key:"order_by"`
	// How long to wait before the next query, once there are no more rows.
	Interval time.Duration `key:"interval" default:"250ms"`
	// How many rows may have been read and not yet finished.
	Prefetch int `key:"prefetch" default:"500" max:"100000"`
	// How a lost connection is made again.
	Reconnect Reconnect `key:"reconnect"`
}

// PostgresOutput is a destination that runs a statement for each message.
type PostgresOutput struct {
	// The server, as postgres://USER:PASSWORD@HOST/DATABASE. Its query takes libpq's parameters, such as sslmode.
	URL string `key:"url,required" is:"url postgres postgresql"`
	// One statement, with the parameters $1, $2 and so on.
	SQL string `key:"sql,required"`
	// A jq program that gives the values of those parameters as an array, such as [.id, .amount].
	Args JQ `key:"args,required"`
}

func (PostgresInput) driver()  {}
func (PostgresOutput) driver() {}
