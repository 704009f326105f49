package redistest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// A Node is one redis-server process. It is killed when its test ends.
type Node struct {
	Addr string
	// Admin is a client that may do anything.
	Admin *goredis.Client

	t     testing.TB
	dir   string
	args  []string
	cmd   *exec.Cmd
	ended chan struct{}
}

// startNode runs a server with the configuration that config returns for its port.
func startNode(t testing.TB, admin goredis.Options, config func(port int) string, args ...string) *Node {
	t.Helper()
	testkit.Need(t, "redis-server", "redis-server")
	for try := 1; ; try++ { // another process may take a port first
		port, options := testkit.FreePort(t), admin
		n := &Node{Addr: "127.0.0.1:" + strconv.Itoa(port), t: t, dir: t.TempDir(), args: append([]string{"redis.conf"}, args...)}
		text := fmt.Sprintf("bind 127.0.0.1\nlogfile log\nrequirepass %s\n%s", adminPassword, config(port))
		testkit.Must(t, os.WriteFile(filepath.Join(n.dir, "redis.conf"), []byte(text), 0o600))
		options.Addr = n.Addr
		options.Password = adminPassword
		options.Protocol = 2
		options.MaxRetries = -1
		options.DialerRetries = 1
		n.Admin = goredis.NewClient(&options)
		t.Cleanup(func() { n.Admin.Close() })
		if n.launch() {
			return n
		}
		if try == 3 {
			t.Fatalf("redis-server did not start:\n%s", n.log())
		}
	}
}

// launch reports whether the server came up.
func (n *Node) launch() bool {
	n.t.Helper()
	cmd, ended := exec.Command("redis-server", n.args...), make(chan struct{})
	cmd.Dir = n.dir
	testkit.Must(n.t, cmd.Start())
	n.cmd, n.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // it only ever ends badly
		close(ended)
	}()
	n.t.Cleanup(n.Kill)
	up := false
	await(n.t, "redis-server to start", func() bool {
		select {
		case <-ended:
			return true
		default:
		}
		if conn, err := net.Dial("tcp", n.Addr); err == nil { // Admin would slow down after failed dials
			conn.Close()
			up = strings.Contains(n.info("server"), fmt.Sprintf("process_id:%d\r", cmd.Process.Pid))
		}
		return up
	})
	return up
}

// Kill ends the server at once. It has saved nothing.
func (n *Node) Kill() {
	_ = n.cmd.Process.Kill() // it may have ended
	<-n.ended
}

// Restart kills the server if it is running, and starts it empty on the same port.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	if !n.launch() {
		n.t.Fatalf("redis-server did not start again:\n%s", n.log())
	}
}

// Freeze stops the process, which leaves its connections open and unanswered.
func (n *Node) Freeze() { testkit.Must(n.t, n.cmd.Process.Signal(syscall.SIGSTOP)) }

// Thaw undoes Freeze.
func (n *Node) Thaw() { testkit.Must(n.t, n.cmd.Process.Signal(syscall.SIGCONT)) }

// Stat returns a number from the stats section of INFO.
func (n *Node) Stat(name string) int {
	n.t.Helper()
	count, err := strconv.Atoi(n.field("stats", name))
	testkit.Must(n.t, err)
	return count
}

func (n *Node) info(section string) string { return n.Admin.Info(n.t.Context(), section).Val() }

func (n *Node) field(section, name string) string {
	_, rest, _ := strings.Cut(n.info(section), "\n"+name+":")
	text, _, _ := strings.Cut(rest, "\r")
	return text
}

func (n *Node) do(args ...any) {
	n.t.Helper()
	testkit.Must(n.t, n.Admin.Do(n.t.Context(), args...).Err())
}

func (n *Node) port() string { return strings.TrimPrefix(n.Addr, "127.0.0.1:") }

func (n *Node) log() []byte {
	text, _ := os.ReadFile(filepath.Join(n.dir, "log")) // a bad configuration leaves none
	return text
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute for %s", what)
		}
	}
}
