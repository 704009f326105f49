// Package oldbuffer writes disk buffers of format 1, for tests that need larger ones than the fixtures.
package oldbuffer

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/hikyakuc/hikyakuc/internal/spool"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Frame returns the bytes in which r is stored.
func Frame(r *spool.Record) []byte {
	var flags byte
	if r.InOrder {
		flags |= 1
	}
	if r.BeforeSecrets {
		flags |= 2
	}
	var rest []byte
	for _, n := range []uint64{r.Seq, r.Key, uint64(r.At.UnixNano())} {
		rest = binary.BigEndian.AppendUint64(rest, n)
	}
	rest = slices.Concat(append(rest, flags), []byte(string(r.Queue)+"\x00"+r.Route+"\x00"), r.Message)
	frame := binary.BigEndian.AppendUint32([]byte("\xffHKB"), uint32(len(rest)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.Checksum(rest, crc32.MakeTable(crc32.Castagnoli)))
	return append(frame, rest...)
}

// Write creates a buffer with the records, whose sequence numbers must rise.
func Write(t testing.TB, path string, records []*spool.Record) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	testkit.Must(t, err)
	testkit.Must(t, db.Update(func(tx *bbolt.Tx) error {
		bucket := func(name string) *bbolt.Bucket {
			b, err := tx.CreateBucketIfNotExists([]byte(name))
			testkit.Must(t, err)
			b.FillPercent = 1
			return b
		}
		bucket("aside")
		done := bucket("done")
		for _, r := range records {
			key := binary.BigEndian.AppendUint64(nil, r.Seq)
			testkit.Must(t, bucket(string(r.Queue)).Put(key, Frame(r)))
			for _, m := range r.Done {
				testkit.Must(t, done.Put(slices.Concat(key, []byte(m.Route+"\x00"+m.Destination)), []byte{}))
			}
		}
		return errors.Join(bucket("meta").Put([]byte("version"), []byte("1")), bucket("meta").SetSequence(uint64(len(records))))
	}))
	testkit.Must(t, db.Close())
}
