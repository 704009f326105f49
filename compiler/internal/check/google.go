package check

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/gcpname"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// google applies the rules of the drivers of Google Cloud to a value.
func (c *checker) google(o *spec.Origin) {
	switch v := o.Field.(type) {
	case *settings.GCP:
		if c.Has(&v.CredentialsFile) {
			c.refuse("cannot be used with credentials_file", &v.CredentialsJSON)
		} else if c.known(&v.CredentialsJSON) && strings.HasSuffix(v.CredentialsJSON, ".json") {
			c.errorf(&v.CredentialsJSON, "credentials_json takes the text of a key, not its path").Helpf("use credentials_file")
		}
	case *settings.Source:
		switch keys := v.Driver.(type) {
		case *settings.PubSubInput:
			c.pubsubEndpoint(&keys.GCP)
			c.pubsubName(&keys.GCP, gcpname.Subscriptions, &keys.Subscription)
		case *settings.GCSInput:
			c.gcs(&keys.GCP)
			c.bucketInput(v, &keys.BucketInput)
		}
	}
	switch keys := endpointOf(o).Driver.(type) {
	case *settings.PubSubOutput:
		c.nativeBatch(o)
		c.pubsubEndpoint(&keys.GCP)
		c.pubsubName(&keys.GCP, gcpname.Topics, &keys.Topic)
		for i, h := range keys.Headers {
			if strings.HasPrefix(strings.ToLower(h.Name), "goog") {
				c.errorf(&keys.Headers[i].Value, `a header of pubsub must not start with "goog", which Google keeps for itself`)
			}
		}
	case *settings.GCSOutput:
		c.gcs(&keys.GCP)
		c.bucketOutput(o, &keys.BucketOutput)
	}
}

func (c *checker) pubsubEndpoint(gcp *settings.GCP) {
	if !c.known(&gcp.Endpoint) || gcp.Endpoint == "" {
		return
	}
	if emulator, err := gcpname.IsEmulator(gcp.Endpoint); err != nil {
		c.errorf(&gcp.Endpoint, "endpoint %v", err)
	} else if emulator {
		c.refuse("cannot be used with an emulator, which is reached without TLS", &gcp.CredentialsFile, &gcp.CredentialsJSON)
	}
}

// pubsubName checks as much of a topic or subscription as is known before the start.
func (c *checker) pubsubName(gcp *settings.GCP, collection string, field any) {
	o := c.Of(field)
	if o == nil || o.Invalid || strings.HasPrefix(o.Text, "{{") {
		return
	}
	if gcpname.IsFull(o.Text) {
		c.ignored("when "+o.Key.Name+" is a full path", &gcp.Project)
	}
	project := gcp.Project
	if c.Has(&gcp.Project) && !c.known(&gcp.Project) {
		project = "unknown"
	}
	lacksProject := project == "" && !gcpname.IsFull(o.Text)
	if _, err := gcpname.Path(project, collection, o.Text); err != nil && (lacksProject || c.known(field) && tmpl.Literal(o.Text)) {
		c.errorf(field, "%s %v", o.Key.Name, err)
	}
}

func (c *checker) gcs(gcp *settings.GCP) {
	c.ignored("on type gcs, whose buckets are named without one", &gcp.Project)
	if c.known(&gcp.Endpoint) && gcp.Endpoint != "" {
		if err := scalar.URL(gcp.Endpoint, []string{"http", "https"}); err != nil {
			c.errorf(&gcp.Endpoint, "endpoint %v", err)
		}
	}
}
