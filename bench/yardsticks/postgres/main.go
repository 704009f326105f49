// Command postgres is the job of bench/postgres.yaml, written by hand: a pgx loop that commits batches of lines.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
)

const (
	insert    = "insert into events (id, type, raw) values ($1, $2, $3) on conflict (id) do nothing"
	batchSize = 1000
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	batch, lines := new(pgx.Batch), bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var event struct{ ID, Type string }
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			return err
		}
		batch.Queue(insert, event.ID, event.Type, bytes.Clone(lines.Bytes()))
		if batch.Len() == batchSize {
			if err := conn.SendBatch(ctx, batch).Close(); err != nil {
				return err
			}
			batch = new(pgx.Batch)
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return conn.SendBatch(ctx, batch).Close()
}
