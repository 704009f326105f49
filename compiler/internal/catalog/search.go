package catalog

import (
	"errors"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

var searchDestinations = Table{
	searchDestination("elasticsearch"),
	searchDestination("opensearch"),
	{
		Type: "influxdb", Settings: keys[settings.InfluxDB](),
		Package: "influxdb", Constructor: "New", Library: "net/http",
		Check: checks((*Checker).influxDB),
		Arguments: typed(func(k *settings.InfluxDB) []Argument {
			return append([]Argument{Program{&k.Point}}, credentialOptions(k.TLS, nil)...)
		}),
	},
}

func searchDestination(typ string) Driver {
	return Driver{
		Type: typ, Settings: keys[settings.Elasticsearch](),
		Package: "elasticsearch", Constructor: "New", Library: "net/http",
		Check:     checks((*Checker).elasticsearch),
		Arguments: typed(func(k *settings.Elasticsearch) []Argument { return credentialOptions(k.TLS, nil) }),
	}
}

func (c *Checker) elasticsearch(k *settings.Elasticsearch) {
	c.credentials(k.URL, &k.TLS, nil, nil)
	c.nativeBatch(k)
	c.loginOrKey(&k.Username, &k.Password, &k.APIKey)
	c.brokerName("index", &k.Index, indexName)
	if k.Action == "update" || k.Action == "delete" {
		c.Needs(k, &k.ID, "the action "+k.Action, "id")
		c.Refuse("is only for the actions index and create", &k.Pipeline)
	}
	c.brokerName("id", &k.ID, func(string) error {
		return errors.New("is the same for every message, so all would be one document; write a template such as {{.json.id}}")
	})
	if at := strings.Index(k.Index.Text, "%"); at >= 0 && !strings.Contains(k.Index.Text, "{{") {
		c.Errorf(&k.Index, "%% would stay as written in the name of the index").
			Helpf(`write a date as {{.receivedAt.Format "2006.01.02"}}, and a field as {{.json.name}}`)
	}
}

func indexName(name string) error {
	switch {
	case strings.HasPrefix(name, "<") || strings.Contains(name, "%"): // date math, or reported by itself
	case name != strings.ToLower(name):
		return errors.New("must be in lower case")
	case strings.ContainsAny(name, `\/*?"<>|, #`) || strings.IndexAny(name, "_-+") == 0:
		return errors.New(`must not start with _, - or +, nor hold a space or any of \/*?"<>|,#`)
	}
	return nil
}

func (c *Checker) influxDB(k *settings.InfluxDB) {
	c.credentials(k.URL, &k.TLS, nil, nil)
	c.nativeBatch(k)
	c.loginOrKey(&k.Username, &k.Password, &k.Token)
	c.oneOfTwo(k, &k.Bucket, &k.Database, `"bucket" or "database"`)
	if c.Has(&k.Bucket) {
		c.Needs(k, &k.Org, "a bucket", "org")
	} else {
		c.Ignored("without bucket", &k.Org)
	}
	if !c.Has(&k.Point) {
		c.Ignored("without point", &k.Integers)
	}
}

// loginOrKey wants a whole login, or a key, or neither.
func (c *Checker) loginOrKey(username, password, key *string) {
	if c.Has(username) != c.Has(password) {
		c.Refuse("needs both username and password", username, password)
	} else if c.Has(username) {
		c.Refuse("cannot be set beside username", key)
	}
}
