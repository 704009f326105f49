package e2e

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func TestShutdownAnswersOpenRequests(t *testing.T) {
	t.Parallel()
	held, open := gate()
	g := startGateway(t, nil, held)
	answer := rig.PostLater(t, g.url+"/main", "x")
	g.main.Await(1)
	g.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "/readyz to fail", func() bool { return rig.Get(t, g.Admin()+"/readyz").Code == 503 })
	equal(t, "alive while draining", rig.Get(t, g.Admin()+"/healthz").Code, 200)
	open()
	answered(t, answer(), 200, "delivered")
	equal(t, "exit status", g.Wait().Status, 0)
}

func TestShutdownInterruptsABackoffAndTellsTheCaller(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"BACKOFF": "1h", "GRACE": "3s"}, rig.Reply{Code: 503})
	answer := rig.PostLater(t, g.url+"/main", "x")
	g.main.Await(1)
	equal(t, "exit status", g.Stop().Status, 0)
	answered(t, answer(), 503, "failed")
	equal(t, "dead letters, since the caller will send it again", len(g.deadLetters()), 0)
}

func TestSecondSignalEndsTheGracePeriod(t *testing.T) {
	t.Parallel()
	g := startGateway(t, rig.Env{"GRACE": "1h"}, rig.Never)
	answer := rig.PostLater(t, g.url+"/main", "x")
	g.main.Await(1)
	g.Signal(syscall.SIGINT)
	g.AwaitLog("relay is stopping")
	equal(t, "exit status", g.Stop().Status, 0)
	answered(t, answer(), 503, "failed")
}

func TestShutdownDeadLettersLinesThatItCannotDeliver(t *testing.T) {
	t.Parallel()
	sink := rig.NewSink(t, rig.Reply{}, rig.Reply{Code: 503}, rig.Never)
	input := numbered(1500) // few enough for one read, and far more than the buffer holds
	p := rig.Build(t, feederSpec).Start(t, rig.Options{Env: rig.Env{"SINK": sink.URL, "GRACE": "1h"}, Stdin: input})
	got := []string{sink.Await(10)[0].Body}
	p.Signal(syscall.SIGINT)
	p.AwaitLog("relay is stopping")
	equal(t, "exit status", p.Stop().Status, 0)
	for _, e := range envelopes(t, p.Read("dead.jsonl")) {
		got = append(got, e.text())
	}
	equal(t, "delivered or dead-lettered", sorted(got), sorted(rig.Lines(input)))
}

func TestEndOfInputDrainsWithNoTimeLimit(t *testing.T) {
	t.Parallel()
	sink, input := rig.NewSink(t), numbered(1000)
	r := rig.Build(t, feederSpec).Run(t, rig.Options{Env: rig.Env{"SINK": sink.URL, "GRACE": "1ms"}, Stdin: input})
	equal(t, "exit status", r.Status, 0)
	equal(t, "delivered", sorted(sink.Bodies()), sorted(rig.Lines(input)))
	equal(t, "User-Agent", sink.Await(1)[0].Header.Get("User-Agent"), "hikyaku")
}

func TestShutdownDoesNotWaitForIdleInput(t *testing.T) {
	t.Parallel()
	p := rig.Build(t, pipeSpec).Start(t, pipe("", nil))
	_, err := io.WriteString(p.Stdin, "one\n")
	testkit.Must(t, err)
	p.AwaitOutput(1)
	equal(t, "exit status", p.Stop().Status, 0)
}

func TestShutdownGivesUpOnAStuckStdout(t *testing.T) {
	t.Parallel()
	reader, writer := newPipe(t)
	o := pipe(strings.Repeat("x", 1<<20)+"\n", rig.Env{"GRACE": "200ms"})
	o.Stdout = writer
	p := rig.Build(t, pipeSpec).Start(t, o)
	_, err := reader.Read(make([]byte, 1))
	testkit.Must(t, err)
	r := p.Stop()
	equal(t, "exit status", r.Status, 1)
	contains(t, "the log", r.Stderr, "unfinished")
}
