package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/plugged"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/runtime/plugin/serve"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// TestMain is also the plugin. It never gets ready while the file STALL exists.
func TestMain(m *testing.M) {
	if os.Getenv(pb.Handshake.MagicCookieKey) == "" {
		os.Exit(m.Run())
	}
	if _, err := os.Stat(os.Getenv("STALL")); err == nil {
		time.Sleep(time.Hour)
	}
	source := func(name string, run feed) plugin.Type[plugin.Source] {
		return plugin.Type[plugin.Source]{Name: name, Open: func(plugin.Config) (plugin.Source, error) { return run, nil }}
	}
	serve.Main(plugin.Plugin{
		Sources:      []plugin.Type[plugin.Source]{source("huge", huge), source("twins", twins)},
		Destinations: []plugin.Type[plugin.Destination]{{Name: "sink", Open: func(plugin.Config) (plugin.Destination, error) { return sink{}, nil }}},
	})
}

// A feed emits its messages, and then one for each outcome.
type feed func() []*message.Message

func (feed) Close() error { return nil }

func (f feed) Run(ctx context.Context, emit plugin.Emit) error {
	outcomes := make(chan string, 2)
	for i, m := range f() {
		if err := emit(m, func(final bool) { outcomes <- fmt.Sprint(i, final) }); err != nil {
			return err
		}
	}
	for {
		select {
		case outcome := <-outcomes:
			_ = emit(message.New([]byte(outcome)), func(bool) {}) // it fails only once ctx has ended
		case <-ctx.Done():
			return nil
		}
	}
}

func huge() []*message.Message { return []*message.Message{message.New(make([]byte, pb.MaxBytes+1))} }

func twins() []*message.Message {
	a, b := message.New([]byte("a")), message.New([]byte("b"))
	a.SetID("same")
	b.SetID("same")
	return []*message.Message{a, b}
}

// A sink replies with its pid, or with that of a child that it starts on the pipes of the plugin.
type sink struct{}

var stderr = os.Stderr // go-plugin replaces it

func (sink) Close() error                                           { return nil }
func (sink) SendBatch(context.Context, []*message.Message, []error) {}

func (sink) Send(_ context.Context, m *message.Message) (*driver.Reply, error) {
	if m.BodyText() != "child" {
		return &driver.Reply{Body: []byte(strconv.Itoa(os.Getpid()))}, nil
	}
	child := exec.Command("sleep", "60")
	child.Stderr = stderr
	if err := child.Start(); err != nil {
		return nil, err
	}
	return &driver.Reply{Body: []byte(strconv.Itoa(child.Process.Pid))}, nil
}

type rig struct {
	*testing.T
	host     *driver.Host
	provider plugged.Provider
	stall    string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, host: drivertest.Host(t, "x"), stall: filepath.Join(t.TempDir(), "stall")}
	r.provider = New(settings.Plugin{Name: "p", Command: os.Args[0], Env: settings.Map[string]{{Name: "STALL", Value: r.stall}}})
	t.Cleanup(r.exit)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) exit() {
	over := make(chan struct{})
	go func() {
		r.host.Exit()
		close(over)
	}()
	select {
	case <-over:
	case <-time.After(callLimit / 2):
		r.Fatal("the stop hangs")
	}
}

func (r *rig) source(kind string) *drivertest.Intake {
	in, inner := drivertest.NewIntake(), r.provider.Load
	r.provider.Load = func(*driver.Host) (plugin.Plugin, error) { return inner(r.host) }
	drivertest.Start(r.T, plugged.Source(settings.PluggedSource{}, kind, r.provider), in)
	return in
}

func (r *rig) sink() driver.Destination {
	d := plugged.Destination(settings.Plugged{}, "sink", r.provider)
	r.must(d.Open(r.host))
	return d
}

func (r *rig) pid(d driver.Destination, whose string) int {
	reply, err := d.Send(r.Context(), drivertest.Message(whose))
	r.must(err)
	pid, err := strconv.Atoi(string(reply.Body))
	r.must(err)
	return pid
}

func (r *rig) next(in *drivertest.Intake, want string) drivertest.Arrival {
	r.Helper()
	a := in.Next(r)
	if got := fmt.Sprintf("%s%.9s", a.Buried, strings.Trim(a.BodyText(), "\x00")); got != want {
		r.Errorf("got %q, want %q", got, want)
	}
	return a
}

func TestHugeMessageIsDeadLettered(t *testing.T) {
	r := newRig(t)
	in := r.source("huge")
	r.next(in, "too_large")
	r.next(in, "0 true").Ack()
}

func TestOutcomesOfOneIDAreNotSwapped(t *testing.T) {
	r := newRig(t)
	in := r.source("twins")
	a := r.next(in, "a")
	time.Sleep(100 * time.Millisecond)
	if len(in.Arrivals) > 0 {
		t.Error("the twin came, whose ack would be taken for the first's")
	}
	a.Nack()
	b := r.next(in, "b")
	r.next(in, "0 false").Ack()
	b.Ack()
	r.next(in, "1 true").Ack()
}

func TestHugeBatchFailsOnlyWhatIsTooLarge(t *testing.T) {
	errs := make([]error, 2)
	newRig(t).sink().(driver.BatchSender).SendBatch(t.Context(), append(huge(), drivertest.Message("small")), errs)
	drivertest.WantError(t, errs[0], "permanent []")
	if errs[1] != nil {
		t.Error(errs[1])
	}
}

func TestStalledRelaunchHoldsNoAttemptOrStop(t *testing.T) {
	r := newRig(t)
	d := r.sink()
	r.must(os.WriteFile(r.stall, nil, 0o600))
	r.must(syscall.Kill(r.pid(d, "own"), syscall.SIGKILL))
	testkit.Eventually(t, "an attempt to time out", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := d.Send(ctx, drivertest.Message("x"))
		return errors.Is(err, context.DeadlineExceeded)
	})
	r.must(d.Close())
}

func TestDeathIsSeenPastAChild(t *testing.T) {
	r := newRig(t)
	d := r.sink()
	child, own := r.pid(d, "child"), r.pid(d, "own")
	defer func() { r.must(syscall.Kill(child, syscall.SIGKILL)) }()
	r.must(syscall.Kill(own, syscall.SIGKILL))
	testkit.Eventually(t, "a new process", func() bool {
		reply, err := d.Send(t.Context(), drivertest.Message("own"))
		return err == nil && string(reply.Body) != strconv.Itoa(own)
	})
}

func TestFrozenProgramIsKilled(t *testing.T) {
	r := newRig(t)
	pid := r.pid(r.sink(), "own")
	r.must(syscall.Kill(pid, syscall.SIGSTOP))
	r.exit()
	testkit.Eventually(t, "its end", func() bool { return syscall.Kill(pid, 0) != nil })
}
