package workbench

import (
	"cmp"
	"encoding/base64"
	"os"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/internal/yamljson"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/relay"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const unauthorized = "unauthorized"

// guardsOf returns the options that secure a source, if it is a listener.
func guardsOf(c *relay.Config, source string) []auth.Option {
	i := slices.IndexFunc(c.Sources, func(s relay.Source) bool { return s.Settings.Name == source })
	if guarded, ok := c.Sources[i].Driver.(auth.Guarded); ok {
		return guarded.Guards()
	}
	return nil
}

// testSecrets returns where a test's secrets come from. The test's own values come first.
// With standIns, one that is in no variable or file gets a made-up value, and Vault is not asked.
func testSecrets(declared settings.Map[string], given map[string]yamljson.Scalar, standIns bool) (settings.Map[string], error) {
	secrets := slices.Clone(declared)
	for i, s := range secrets {
		variable := "HIKYAKUC_TEST_SECRET_" + s.Name
		text, isGiven := given[s.Name]
		switch {
		case isGiven || standIns && strings.Contains(s.Value, "vault:"):
			secrets[i].Value = "env:" + variable
		case standIns:
			secrets[i].Value += ",env:" + variable
		}
		// Standard Webhooks take only a secret in base64.
		standIn := base64.StdEncoding.EncodeToString([]byte("a stand-in for the secret " + s.Name))
		if err := os.Setenv(variable, cmp.Or(string(text), standIn)); err != nil {
			return nil, err
		}
	}
	return secrets, nil
}

// requestOf returns what a listener would know of the caller that sent m.
func requestOf(m *message.Message) auth.Request {
	query, _ := m.Attributes.Get("http.query")
	peer, _ := m.Attributes.Get("remote_addr")
	r := auth.Request{
		RemoteAddr: cmp.Or(peer.Text(), "127.0.0.1"), Header: m.Header,
		Host: cmp.Or(m.Header.Get("Host"), "localhost"), Target: cmp.Or(m.Subject, "/"), Query: query.Text(),
	}
	if r.Query != "" {
		r.Target += "?" + r.Query
	}
	return r
}

// checksAuth reports whether the messages of t must pass their listener's auth.
// A test that shows no credential is about what happens after that.
func (b *bench) checksAuth(t *testCase) (bool, error) {
	if t.Auth != nil || t.Expect.Status == unauthorized {
		return t.Auth == nil || *t.Auth, nil
	}
	if guardsOf(&b.config, t.Source) == nil {
		return false, nil
	}
	r, err := b.openForTest(relay.OfflineOptions{Needs: relay.NeedsNothing}, t, true, noEndpoints, noTables, memoryStores)
	if err != nil {
		return false, err
	}
	g, err := b.openGuard(r, t)
	if err = cmp.Or(err, r.Close()); err != nil {
		return false, err
	}
	m := t.message(t.body)
	_, hasAddress := m.Attributes.Get("remote_addr")
	key, _ := auth.CutParameter(requestOf(m).Query, g.KeyParameter)
	isCredential := func(f message.Field) bool {
		return f.Name == "Authorization" || f.Name == g.KeyHeader || f.Name == g.SignatureHeader || hop.Seals(f.Name)
	}
	return len(g.Checks) > 0 && (hasAddress || key != "" || slices.ContainsFunc(m.Header, isCredential)), nil
}

func (b *bench) openGuard(r relay.OfflineRelay, t *testCase) (*auth.Guard, error) {
	g, err := auth.OpenChecks(r.Part("source", t.Source), guardsOf(&b.config, t.Source)...)
	if err != nil {
		return nil, t.at.Errorf("source %s: %s", t.Source, r.Mask(err.Error()))
	}
	return g, nil
}

// admit puts m through g as a listener does, and returns the reason for a refusal.
func admit(g *auth.Guard, m *message.Message) error {
	request := requestOf(m)
	pending, err := g.Admit(request)
	if err != nil {
		return err
	}
	if err := pending.Verify(m.Body()); err != nil {
		return err
	}
	g.Strip(&request)
	m.Header = request.Header
	if request.Query != requestOf(m).Query {
		m.SetAttribute("http.query", value.String(request.Query))
	}
	return nil
}

// fillSecrets puts their values in place of the references to secrets in the headers of m.
func (b *bench) fillSecrets(m *message.Message) {
	for _, s := range b.program.Secrets {
		for i, f := range m.Header {
			m.Header[i].Value = strings.ReplaceAll(f.Value, "{{secrets."+s.Name+"}}", b.env.Secret(s.Name))
		}
	}
}
