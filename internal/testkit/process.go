package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A BrokerProcess is a server that keeps its files and its address when it is stopped. It is killed when its test ends.
type BrokerProcess struct {
	Addr string

	t       testing.TB
	dir     string
	command []string
	env     []string
	cmd     *exec.Cmd
	ended   chan struct{}
}

func newProcess(t testing.TB, command ...string) *BrokerProcess {
	p := &BrokerProcess{Addr: "127.0.0.1:" + freePortText(t), t: t, dir: t.TempDir(), command: command}
	t.Cleanup(func() { p.end(os.Kill) })
	return p
}

// Start returns when the server takes connections.
func (p *BrokerProcess) Start() {
	p.t.Helper()
	log, err := os.Create(p.path("output"))
	Must(p.t, err)
	defer log.Close()
	cmd, ended := exec.Command(p.command[0], p.command[1:]...), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append(os.Environ(), p.env...), log, log
	Must(p.t, cmd.Start())
	p.cmd, p.ended = cmd, ended
	go func() {
		_ = cmd.Wait() // signals end it
		close(ended)
	}()
	for deadline := time.After(2 * time.Minute); ; {
		select {
		case <-time.After(10 * time.Millisecond):
			if conn, err := net.Dial("tcp", p.Addr); err == nil {
				conn.Close()
				return
			}
			continue
		case <-ended:
		case <-deadline:
		}
		p.t.Fatalf("%s did not start:\n%s", p.command[0], p.Log())
	}
}

// Stop lets the server save its state and end.
func (p *BrokerProcess) Stop() { p.end(syscall.SIGTERM) }

// Restart breaks every connection.
func (p *BrokerProcess) Restart() {
	p.t.Helper()
	p.Stop()
	p.Start()
}

// Log returns what the server has printed since it last started.
func (p *BrokerProcess) Log() string {
	text, _ := os.ReadFile(p.path("output"))
	return string(text)
}

func (p *BrokerProcess) end(signal os.Signal) {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(signal) // it may have ended
		<-p.ended
	}
}

func (p *BrokerProcess) port() string            { return strings.TrimPrefix(p.Addr, "127.0.0.1:") }
func (p *BrokerProcess) path(name string) string { return filepath.Join(p.dir, name) }

func (p *BrokerProcess) write(name, text string) {
	p.t.Helper()
	Must(p.t, os.WriteFile(p.path(name), []byte(text), 0o600))
}

func freePortText(t testing.TB) string { return strconv.Itoa(FreePort(t)) }
