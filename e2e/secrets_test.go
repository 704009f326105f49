package e2e

import (
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const secretsSpec = `
version: 1
name: secrets
secrets:
  token: env:TOKEN
  hook: "env:HOOK, file://${DIR}/hook"
sources:
  - {name: echo, type: http, listen: "127.0.0.1:0", path: /echo}
  - {name: send, type: http, listen: "127.0.0.1:0", path: /send}
destinations:
  - {name: print, type: stdout, format: body}
  - name: api
    type: http
    url: "{{env.SINK}}/{{secrets.hook}}?key={{secrets.hook}}"
    headers: {Authorization: "Bearer {{secrets.token}}"}
    retry: {attempts: "{{env.ATTEMPTS}}", backoff: 1ms}
routes:
  - name: echo
    from: [echo]
    filter: msg.bodyText == "{{secrets.token}}"
    transforms: [{template: "{{secrets.token}}|{{secrets.hook}}"}]
    to: [print]
  - name: send
    from: [send]
    transforms: [{template: "signed with {{secrets.token}}"}, {headers: {set: {X-Token: "{{secrets.token}}"}}}]
    to: [api]
dead_letter: {type: file, path: dead.jsonl}
server: {admin: {listen: "127.0.0.1:0"}}
observability: {logs: {level: debug}}
`

func withSecrets(sink *rig.Sink, env rig.Env, files map[string]string, args ...string) rig.Options {
	return rig.Options{Env: merged(rig.Env{"SINK": sink.URL, "ATTEMPTS": "2"}, env), Files: files, Args: append(args, "--var", "DIR=run")}
}

func TestWhereSecretsComeFrom(t *testing.T) {
	t.Parallel()
	const awkward = "a\"b'c\\d #e\n{{.id}} ${DIR}: `f`"
	files := map[string]string{"run/hook": "from-file\n", "vars": "\ufeff# comment\r\nexport TOKEN=\"from env-file\"\r\n"}
	for _, c := range []struct {
		name        string
		env         rig.Env
		token, hook string
	}{
		{"the environment comes first", rig.Env{"TOKEN": "from-env", "HOOK": "also-env"}, "from-env", "also-env"},
		{"then the files", nil, "from env-file", "from-file"},
		{"byte for byte", rig.Env{"TOKEN": awkward}, awkward, "from-file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := rig.Build(t, secretsSpec).Start(t, withSecrets(rig.NewSink(t), c.env, files, "--env-file", "vars"))
			answered(t, rig.Post(t, p.URL("echo")+"/echo", "other"), 200, "filtered")
			answered(t, rig.Post(t, p.URL("echo")+"/echo", c.token), 200, "delivered")
			output := strings.TrimSuffix(p.Stop().Stdout, "\n")
			if strings.Contains(c.token, "\n") { // a body of several lines is quoted
				output = decode[string](t, output)
			}
			equal(t, "output", output, c.token+"|"+c.hook)
		})
	}
}

func TestEveryMissingValueIsNamedAtStart(t *testing.T) {
	t.Parallel()
	relay := rig.Build(t, secretsSpec)
	for _, args := range [][]string{{"--var", "DIR=run"}, {"check", "--var", "DIR=run"}} {
		r := relay.Run(t, rig.Options{Args: args, Env: rig.Env{"ATTEMPTS": "many"}, Strict: true})
		equal(t, "exit status", r.Status, 2)
		contains(t, "stderr", r.Stderr, "secret token", "env:TOKEN", "secret hook", "env:HOOK", "run/hook", "SINK", "attempts")
	}
	r := relay.Run(t, rig.Options{})
	equal(t, "exit status", r.Status, 2)
	contains(t, "stderr", r.Stderr, "--var DIR=")
}

func TestUnreadableSecretIsNotTakenForMissing(t *testing.T) {
	t.Parallel()
	folderInItsPlace := map[string]string{"run/hook/file": ""}
	r := rig.Build(t, secretsSpec).Run(t, withSecrets(rig.NewSink(t), rig.Env{"TOKEN": "abc"}, folderInItsPlace))
	equal(t, "exit status", r.Status, 3)
	contains(t, "stderr", r.Stderr, "cannot read", "run/hook")
}

func TestFailuresRevealNoSecret(t *testing.T) {
	t.Parallel()
	const token, hook = `MARKER"token`, "MARKER-hook"
	sink := rig.NewSink(t, rig.Reply{HangUp: true}, rig.Reply{HangUp: true}, rig.Reply{Code: 500, Body: "bad " + token + " at /" + hook})
	relay := rig.Build(t, secretsSpec)
	p := relay.Start(t, withSecrets(sink, rig.Env{"TOKEN": token, "HOOK": hook}, nil))
	seen := map[string]string{}
	for range 2 {
		a := rig.Post(t, p.URL("send")+"/send", "x")
		answered(t, a, 202, "dead_lettered")
		seen["the answers"] += a.Body
	}
	r := sink.Await(4)[0]
	equal(t, "request", []string{r.Target, r.Header.Get("Authorization"), r.Body},
		[]string{"/" + hook + "?key=" + hook, "Bearer " + token, "signed with " + token})

	seen["/metrics"], seen["/readyz"] = rig.Get(t, p.Admin()+"/metrics").Body, rig.Get(t, p.Admin()+"/readyz").Body
	seen["the log"], seen["the dead letters"] = p.Stop().Stderr, p.Read("dead.jsonl")
	contains(t, "the dead letters", seen["the dead letters"], "bad ‹secret:token› at /‹secret:hook›")
	for where, text := range seen {
		if strings.Contains(text, "MARKER") {
			t.Errorf("a secret is in %s:\n%s", where, text)
		}
	}
}
