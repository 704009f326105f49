// Package pgtest runs a real PostgreSQL server on loopback.
package pgtest

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// Password is that of the user "relay", who may do anything.
const Password = testkit.BrokerPassword

// A Server keeps its address and its data when it is killed. It ends with its test.
type Server struct {
	Addr string

	t         testing.TB
	bin, dir  string
	as        []string // the words before a command, which run it as the folder's owner
	cmd       *exec.Cmd
	databases atomic.Int64
}

// Start makes a new cluster, which takes about a second. Tests can share it, each with a [Server.NewDatabase].
func Start(t testing.TB) *Server {
	t.Helper()
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := filepath.EvalSymlinks(testkit.Need(t, "initdb", "postgresql", installed...))
	testkit.Must(t, err)
	dir, err := os.MkdirTemp("", "pgtest") // another user cannot enter the test's own folder
	testkit.Must(t, err)
	s := &Server{Addr: fmt.Sprint("127.0.0.1:", testkit.FreePort(t)), t: t, bin: filepath.Dir(initdb), dir: dir}
	t.Cleanup(func() {
		s.Kill()
		testkit.Must(t, os.RemoveAll(dir))
	})
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644))
	if os.Getuid() == 0 { // which the server refuses to be
		const nobody = 65534
		s.as = []string{testkit.Need(t, "setpriv", "util-linux"), fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups"}
		testkit.Must(t, os.Chown(dir, nobody, nobody))
	}
	if out, err := s.command("initdb", "-D", "data", "-U", "relay", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	s.Resume()
	return s
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	words := slices.Concat(s.as, []string{filepath.Join(s.bin, program)}, args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = s.dir
	return cmd
}

// Kill ends every process of the server with no checkpoint, so that the next start recovers from a crash.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(syscall.SIGQUIT) // it may have ended
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Resume starts the server, and returns when it takes queries.
func (s *Server) Resume() {
	s.t.Helper()
	_, port, _ := strings.Cut(s.Addr, ":")
	s.cmd = s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off", "-c", "shared_buffers=16MB")
	testkit.Must(s.t, s.cmd.Start())
	testkit.Eventually(s.t, "PostgreSQL to start", func() bool {
		conn, err := pgx.Connect(context.Background(), s.url("postgres"))
		return err == nil && conn.Close(context.Background()) == nil
	})
}

// Restart is Kill and Resume.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Resume()
}

func (s *Server) url(database string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword("relay", Password), Host: s.Addr, Path: database}).String()
}

// A Database belongs to one test. Each of its methods makes a connection of its own, and so works after a restart.
type Database struct {
	URL string
	t   testing.TB
}

// NewDatabase returns one in which the statements of schema have run.
func (s *Server) NewDatabase(t testing.TB, schema string) *Database {
	t.Helper()
	name := fmt.Sprint("test", s.databases.Add(1))
	(&Database{s.url("postgres"), t}).Exec("create database " + name)
	d := &Database{s.url(name), t}
	d.Exec(schema)
	return d
}

// Connect returns a connection for the caller to close.
func (d *Database) Connect() *pgx.Conn {
	d.t.Helper()
	conn, err := pgx.Connect(context.Background(), d.URL)
	testkit.Must(d.t, err)
	return conn
}

// Exec runs statements in one transaction.
func (d *Database) Exec(sql string) {
	d.t.Helper()
	d.Query(sql)
}

// Query returns the rows of statements as psql -At would: a line for each, with | between columns.
func (d *Database) Query(sql string) string {
	d.t.Helper()
	conn := d.Connect()
	defer conn.Close(context.Background())
	results, err := conn.PgConn().Exec(context.Background(), sql).ReadAll()
	testkit.Must(d.t, err)
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return strings.Join(lines, "\n")
}

// Await waits until [Database.Query] gives want.
func (d *Database) Await(sql, want string) {
	d.t.Helper()
	testkit.Eventually(d.t, fmt.Sprintf("%q to give %q", sql, want), func() bool { return d.Query(sql) == want })
}
