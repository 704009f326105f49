package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/cli"
)

const (
	watchInterval = 500 * time.Millisecond
	// A new relay that fails within startTime could not start, and gives way to the one before.
	startTime = 3 * time.Second
)

// A child is a running relay.
type child struct {
	path    string
	process *os.Process
	started time.Time
	status  chan int
}

func (g *globals) start(path string) (*child, error) {
	cmd := exec.Command(path, g.relayFlags()...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, infrastructure(err)
	}
	c := &child{path, cmd.Process, time.Now(), make(chan int, 1)}
	go func() {
		_ = cmd.Wait() // the status says it all
		if status := cmd.ProcessState.ExitCode(); status >= 0 {
			c.status <- status
		} else {
			c.status <- cli.ExitNo
		}
	}()
	return c, nil
}

// signal kills the relay where there are no signals, as on Windows.
func (c *child) signal(s os.Signal) {
	if c.process.Signal(s) != nil {
		_ = c.process.Kill()
	}
}

// supervise runs the relay at path, and each later one that the spec becomes, until one ends by itself or by a signal.
func (g *globals) supervise(ctx context.Context, spec []string, path string) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	builds := make(chan string)
	go g.rebuild(ctx, spec, path, builds)

	var next, previous string
	relay, err := g.start(path)
	for err == nil {
		select {
		case s := <-signals:
			if s != syscall.SIGHUP {
				stop()
				builds, next, previous = nil, "", ""
			}
			// A terminal interrupts the relay too, which would take a second signal for haste.
			if s != os.Interrupt || !interactive(os.Stderr) && !interactive(os.Stdin) {
				relay.signal(s)
			}
		case built := <-builds:
			if next == "" {
				fmt.Fprintln(os.Stderr, "hikyakuc: the spec has changed; restarting")
				relay.signal(syscall.SIGTERM)
			}
			next = built
		case status := <-relay.status:
			switch {
			case next != "":
				path, next, previous = next, "", relay.path
			case previous != "" && status >= cli.ExitUsage && time.Since(relay.started) < startTime:
				fmt.Fprintln(os.Stderr, "hikyakuc: the new relay cannot start; going back to the old one")
				path, previous = previous, ""
			default:
				return &cli.Error{Status: status}
			}
			relay, err = g.start(path)
		}
	}
	return err
}

// rebuild sends the path of each new relay. It compiles the spec at every look,
// which is quick, and so notices a change to any file that the spec names.
func (g *globals) rebuild(ctx context.Context, spec []string, path string, builds chan<- string) {
	var complaint string
	for pause := watchInterval; backoff.Sleep(ctx, pause) == nil; {
		var said strings.Builder
		start := time.Now()
		built, err := g.candidate(ctx, spec, path, &said)
		pause = min(max(watchInterval, 2*time.Since(start)), 4*watchInterval) // a look at Go packages takes longer
		if err != nil {
			fmt.Fprintf(&said, "hikyakuc: %v; the old relay is still running\n", err)
			if said.String() != complaint && ctx.Err() == nil {
				complaint = said.String()
				fmt.Fprint(os.Stderr, complaint)
			}
			continue
		}
		complaint = ""
		if built == path {
			continue
		}
		fmt.Fprint(os.Stderr, said.String())
		select {
		case builds <- built:
			path = built
		case <-ctx.Done():
		}
	}
}

// candidate returns the relay that the spec now describes, once that has its secrets and variables.
func (g *globals) candidate(ctx context.Context, spec []string, current string, log io.Writer) (string, error) {
	relay, err := g.loadWith(g.options(), spec, log)
	if err != nil {
		return "", err
	}
	path, err := relay.Cached(ctx, nil)
	if err != nil || path == current {
		return path, err
	}
	if out, err := exec.CommandContext(ctx, path, append(g.relayFlags(), "check")...).CombinedOutput(); err != nil {
		fmt.Fprintf(log, "%s", out)
		return "", errors.New("the new relay lacks what it needs")
	}
	return path, nil
}
