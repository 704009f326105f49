package service

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	prom "github.com/prometheus/client_golang/prometheus"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/admin/prometheus"
	"github.com/hikyakuc/hikyakuc/runtime/driver/httpin"
	"github.com/hikyakuc/hikyakuc/runtime/driver/lines"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func judge(_ context.Context, m *plugin.Message) error {
	switch text := m.BodyText(); {
	case text == "drop":
		return plugin.Drop
	case strings.HasPrefix(text, "panic"):
		panic(text)
	}
	m.SetBody([]byte(strings.ToUpper(m.BodyText())))
	return nil
}

// program listens on ADDRESS, and on SECOND if that is set, and writes files in FOLDER.
func program(name string) relay.Program {
	return relay.Program{Name: name, Secrets: settings.Map[string]{{Name: "NAME", Value: "env:NAME"}}, Describe: func(env *relay.Env) relay.Config {
		file := func(name string) settings.FileOutput {
			return settings.FileOutput{Path: settings.Template{Text: filepath.Join(env.Var("FOLDER"), name)}, LineOutput: settings.LineOutput{Format: "body"}}
		}
		listener := func(name, address string) relay.Source {
			return relay.Source{Settings: settings.Source{Name: name}, Driver: httpin.Listen(settings.HTTPListen{Listen: address, Path: "/" + env.Secret("NAME")})}
		}
		c := relay.Config{
			Sources:      []relay.Source{listener("in", env.Var("ADDRESS"))},
			Destinations: []relay.Destination{{Settings: settings.Destination{Name: "out"}, Driver: lines.ToFile(file("out"))}},
			Routes: []relay.Route{{
				Settings: settings.Route{Name: "all", From: []string{"in"}}, Routers: []router.Router{router.Static("out")},
				Transforms: []transform.Step{transform.Go("hikyaku.yaml:9", judge)},
			}},
			DeadLetter: relay.DeadLetter{Named: true, Driver: lines.ToFile(file("dead"))},
			Metrics:    prometheus.New,
		}
		if second := env.Lookup("SECOND"); second != "" {
			c.Sources = append(c.Sources, listener("second", second))
		}
		return c
	}}
}

func environment(t *testing.T) map[string]string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer free.Close()
	return map[string]string{"ADDRESS": free.Addr().String(), "FOLDER": t.TempDir(), "NAME": "hush-hush"}
}

func read(env map[string]string, name string) string {
	data, _ := os.ReadFile(filepath.Join(env["FOLDER"], name))
	return string(data)
}

func post(t *testing.T, env map[string]string, body string) {
	testkit.Eventually(t, "the relay to answer", func() bool {
		resp, err := http.Post("http://"+env["ADDRESS"]+"/hush-hush", "text/plain", strings.NewReader(body))
		return err == nil && resp.Body.Close() == nil
	})
}

func TestTwoRelaysShareAProcessAndLeaveNothingBehind(t *testing.T) {
	registry, envs := prom.NewRegistry(), map[string]map[string]string{"a": environment(t), "b": environment(t)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	for name, env := range envs {
		log, err := os.Create(filepath.Join(env["FOLDER"], "log"))
		testkit.Must(t, err)
		defer log.Close()
		go func() {
			ended <- Run(ctx, program(name), Options{Env: env, Registerer: registry, Logger: slog.New(slog.NewTextHandler(log, nil))})
		}()
	}
	for _, body := range []string{"one", "drop", "panic with card 4242", "panic again", "two"} {
		post(t, envs["a"], body)
	}
	post(t, envs["b"], "three")
	if err := Run(ctx, program("a"), Options{Env: environment(t), Registerer: registry}); err == nil {
		t.Error("a relay ran twice with one registerer")
	}

	sums := map[string]float64{}
	families, err := registry.Gather()
	testkit.Must(t, err)
	for _, f := range families {
		for _, m := range f.GetMetric() {
			for _, l := range m.GetLabel() {
				sums[f.GetName()+" "+l.GetName()+"="+l.GetValue()] += m.GetCounter().GetValue()
			}
		}
	}
	if sums["hikyaku_messages_received_total relay=a"] != 5 || sums["hikyaku_messages_received_total relay=b"] != 1 || sums["hikyaku_route_seconds_total relay=b"] <= 0 {
		t.Errorf("the metrics are %v", sums)
	}

	stop()
	testkit.Must(t, <-ended)
	testkit.Must(t, <-ended)
	if a, dead, b := read(envs["a"], "out"), read(envs["a"], "dead"), read(envs["b"], "out"); a != "ONE\nTWO\n" || b != "THREE\n" || strings.Count(dead, "panic") != 2 {
		t.Errorf("delivered %q and %q, and dead-lettered %q", a, b, dead)
	}
	if log := read(envs["a"], "log"); strings.Count(log, "service.judge") != 1 || strings.Contains(log, "card 4242") || strings.Contains(log, "hush-hush") {
		t.Errorf("want one stack, and no secret or value, in:\n%s", log)
	}
	if families, _ := registry.Gather(); len(families) > 0 {
		t.Errorf("%d metrics are still registered", len(families))
	}
}

func TestARelayThatCannotStartFreesItsPorts(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer taken.Close()
	env := environment(t)
	env["SECOND"] = taken.Addr().String()
	quiet := slog.New(slog.NewTextHandler(io.Discard, nil))
	if err := Run(t.Context(), program("a"), Options{Env: env, Logger: quiet}); err == nil || !strings.Contains(err.Error(), `source "second"`) {
		t.Fatalf("got %v", err)
	}
	again, err := net.Listen("tcp", env["ADDRESS"])
	testkit.Must(t, err)
	again.Close()

	t.Setenv("NAME", "of the process")
	delete(env, "NAME")
	if err := Run(t.Context(), program("a"), Options{Env: env}); err == nil || !strings.Contains(err.Error(), "secret NAME") {
		t.Errorf("got %v", err)
	}
}
