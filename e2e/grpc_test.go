package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/prototest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

const grpcSpec = `
version: 1
name: grpc
sources:
  - name: in
    type: grpc
    listen: "127.0.0.1:0"
    descriptor_set: %q
    services: [shop.Orders]
    respond: {from: api}
    auth: {bearer: {tokens: [right]}}
destinations: [{name: api, type: http, url: "{{env.API}}", retry: {attempts: 1}}]
routes: [{name: all, from: [in], to: [api]}]
server: {admin: {disabled: true}}
`

func TestGRPCWithGrpcurl(t *testing.T) {
	t.Parallel()
	grpcurl, file, api := testkit.Need(t, "grpcurl", "grpcurl from conda-forge"), filepath.Join(t.TempDir(), "shop.pb"), rig.NewSink(t)
	testkit.Must(t, os.WriteFile(file, []byte(prototest.Shop(t)), 0o644))
	p := rig.Build(t, fmt.Sprintf(grpcSpec, file)).Start(t, rig.Options{Env: rig.Env{"API": api.URL}})
	call := func(token, data, method string) string {
		args := []string{"-plaintext", "-H", "authorization: Bearer " + token, "-H", "x-tenant: t"}
		if data != "" {
			args = append(args, "-d", data)
		}
		out, _ := exec.Command(grpcurl, append(args, strings.TrimPrefix(p.URL("in"), "http://"), method)...).CombinedOutput() // its text has the status
		return strings.Join(strings.Fields(string(out)), "")
	}
	equal(t, "services", call("right", "", "list"),
		"grpc.health.v1.Healthgrpc.reflection.v1.ServerReflectiongrpc.reflection.v1alpha.ServerReflectionhikyaku.relay.v1.Relayshop.Orders")
	contains(t, "without the token", call("wrong", "", "list"), "Unauthenticated")
	equal(t, "health", call("right", "{}", "grpc.health.v1.Health/Check"), `{"status":"SERVING"}`)
	equal(t, "Relay", call("right", `{"id": "m1", "body": "aGk=", "headers": {"x-more": "1"}}`, "hikyaku.relay.v1.Relay/Send"), `{"id":"m1","status":"delivered"}`)
	r := api.Await(1)[0]
	equal(t, "request", []string{r.Body, r.Header.Get("X-Tenant"), r.Header.Get("X-More"), r.Header.Get("Authorization")}, []string{"hi", "t", "1", ""})

	api.Script(rig.Reply{Body: `{"total": 1}`})
	const two = `{"order_id": "a"} {"order_id": "b"}`
	equal(t, "unary", call("right", `{"order_id": "a"}`, "shop.Orders/One"), `{"total":1}`)
	equal(t, "its body", api.Bodies()[1], `{"orderId":"a","total":0}`)
	equal(t, "client stream", call("right", two, "shop.Orders/Upload"), `{"total":1}`)
	equal(t, "both ways", call("right", two, "shop.Orders/Chat"), `{"total":1}{"total":1}`)
	api.Script(rig.Reply{Body: `[{"total": 1}, {"total": 2}]`}, rig.Reply{Code: 500})
	equal(t, "server stream", call("right", "{}", "shop.Orders/Watch"), `{"total":1}{"total":2}`)
	contains(t, "a dead letter", call("right", "{}", "shop.Orders/One"), "Unavailable")
	equal(t, "requests", len(api.Requests()), 8)
	equal(t, "exit status", p.Stop().Status, 0)
}
