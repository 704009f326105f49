// Command brokers races programs that copy events from "events" to "results" in one broker.
//
//	brokers kafka|jetstream ROUNDS NAME=COMMAND... <events
//
// Each run has a new broker on loopback, which holds all of the events and whose
// address is $BROKER. The contender is pinned to one core, and gets SIGTERM once
// its group or consumer, "race", has acknowledged them all. Its results must equal
// the first contender's as JSON values, in any order. Rounds are interleaved.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
)

type broker interface {
	// start returns the broker's address. Call stop even if it fails.
	start(ctx context.Context, events [][]byte) (string, error)
	acknowledged(ctx context.Context) int
	results(ctx context.Context) ([]string, error)
	stop()
}

var brokers = map[string]func() broker{
	"kafka":     func() broker { return new(kafkaBroker) },
	"jetstream": func() broker { return new(natsBroker) },
}

func main() {
	if err := race(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "brokers:", err)
		os.Exit(1)
	}
}

func race(args []string) error {
	if len(args) < 3 || brokers[args[0]] == nil {
		return errors.New("usage: brokers kafka|jetstream ROUNDS NAME=COMMAND... <events")
	}
	rounds, err := strconv.Atoi(args[1])
	if err != nil || rounds < 1 {
		return errors.New("ROUNDS must be at least 1")
	}
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	events, contenders := bytes.Split(bytes.TrimSpace(input), []byte("\n")), args[2:]
	costs := make([][]float64, len(contenders))
	var want []string
	for range rounds {
		for i, contender := range contenders {
			name, command, _ := strings.Cut(contender, "=")
			cpu, got, err := run(brokers[args[0]](), command, events)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			canonicalize(got)
			if want == nil {
				want = got
			}
			if len(got) == 0 || !slices.Equal(got, want) {
				return fmt.Errorf("%s: its %d results are not the %d expected", name, len(got), len(want))
			}
			costs[i] = append(costs[i], 1e6*cpu.Seconds()/float64(len(events)))
		}
	}
	fmt.Printf("%-16s %7s %7s %7s %6s\n", "name", "cpu_us", "min", "max", "ratio")
	for i, c := range costs {
		slices.Sort(c)
		name, _, _ := strings.Cut(contenders[i], "=")
		fmt.Printf("%-16s %7.2f %7.2f %7.2f %6.2f\n", name, c[rounds/2], c[0], c[rounds-1], c[rounds/2]/costs[0][rounds/2])
	}
	return nil
}

// run returns the CPU time of command's whole life, and what it produced.
func run(b broker, command string, events [][]byte) (time.Duration, []string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	defer b.stop()
	address, err := b.start(ctx, events)
	if err != nil {
		return 0, nil, err
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "taskset", "-c", "0", "sh", "-c", "exec "+command)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "BROKER="+address), &log
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	go func() {
		for backoff.Sleep(ctx, 50*time.Millisecond) == nil {
			if b.acknowledged(ctx) == len(events) {
				_ = cmd.Process.Signal(syscall.SIGTERM) // Wait reports one that has already ended
				return
			}
		}
	}()
	if err := cmd.Wait(); err != nil {
		return 0, nil, fmt.Errorf("%w\n%s", err, &log)
	}
	results, err := b.results(ctx)
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), results, err
}

// canonicalize sorts results, and the keys of those that are JSON.
func canonicalize(results []string) {
	for i, result := range results {
		var v any
		if json.Unmarshal([]byte(result), &v) == nil {
			text, _ := json.Marshal(v) // it came from JSON
			results[i] = string(text)
		}
	}
	slices.Sort(results)
}
