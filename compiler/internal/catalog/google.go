package catalog

import (
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/tmpl"
	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	pubsubLibrary  = "cloud.google.com/go/pubsub/v2"
	storageLibrary = "cloud.google.com/go/storage"
)

var (
	googleSources = Table{
		{
			Type: "pubsub", Mode: "subscribe", Settings: keys[settings.PubSubInput](),
			Package: "pubsub", Constructor: "Source", Library: pubsubLibrary,
			Check: checks((*Checker).pubsubInput),
			Host:  googleHost, Ordered: true, Acks: always, Keyed: always, Prefetches: true,
			Retention: "the subscription's retention, 7 days by default",
		},
		{
			Type: "gcs", Mode: "poll", Settings: keys[settings.GCSInput](),
			Package: "gcs", Constructor: "Source", Library: storageLibrary,
			Check: checks((*Checker).gcsInput), Arguments: typed(gcsInputArguments),
			Host: googleHost, Ordered: true, Acks: always,
		},
	}
	googleDestinations = Table{
		{
			Type: "pubsub", Settings: keys[settings.PubSubOutput](),
			Package: "pubsub", Constructor: "Destination", Library: pubsubLibrary,
			Check: checks((*Checker).pubsubOutput),
			Host:  googleHost,
		},
		{
			Type: "gcs", Settings: keys[settings.GCSOutput](),
			Package: "gcs", Constructor: "Destination", Library: storageLibrary,
			Check: checks((*Checker).gcsOutput), Arguments: bucketOutputArguments,
			Host: googleHost, OncePerBatch: onlyHeaders,
		},
	}
)

func gcsInputArguments(k *settings.GCSInput) []Argument { return bucketInputArguments(&k.BucketInput) }

func googleHost(keys settings.Driver) string {
	var endpoint, service string
	switch k := keys.(type) {
	case *settings.PubSubInput:
		endpoint, service = k.GCP.Endpoint, "pubsub"
	case *settings.PubSubOutput:
		endpoint, service = k.GCP.Endpoint, "pubsub"
	case *settings.GCSInput:
		endpoint, service = k.GCP.Endpoint, "storage"
	case *settings.GCSOutput:
		endpoint, service = k.GCP.Endpoint, "storage"
	}
	if endpoint != "" {
		return ""
	}
	return service + ".googleapis.com"
}

func (c *Checker) pubsubInput(k *settings.PubSubInput) {
	c.googleAccount(&k.GCP)
	c.pubsubEndpoint(&k.GCP)
	c.pubsubName(&k.GCP, cloudname.Subscriptions, &k.Subscription)
}

func (c *Checker) gcsInput(k *settings.GCSInput) {
	c.googleAccount(&k.GCP)
	c.gcs(&k.GCP)
	c.bucketInput(c.sourceOf(k), &k.BucketInput)
}

func (c *Checker) pubsubOutput(k *settings.PubSubOutput) {
	c.googleAccount(&k.GCP)
	c.nativeBatch(k)
	c.pubsubEndpoint(&k.GCP)
	c.pubsubName(&k.GCP, cloudname.Topics, &k.Topic)
	for i, h := range k.Headers {
		if strings.HasPrefix(strings.ToLower(h.Name), "goog") {
			c.Errorf(&k.Headers[i].Value, `a header of pubsub must not start with "goog", which Google keeps for itself`)
		}
	}
}

func (c *Checker) gcsOutput(k *settings.GCSOutput) {
	c.googleAccount(&k.GCP)
	c.gcs(&k.GCP)
	c.bucketOutput(k, &k.BucketOutput)
}

func (c *Checker) googleAccount(k *settings.GCP) {
	if c.Has(&k.CredentialsFile) {
		c.Refuse("cannot be used with credentials_file", &k.CredentialsJSON)
	} else if c.Known(&k.CredentialsJSON) && strings.HasSuffix(k.CredentialsJSON, ".json") {
		c.Errorf(&k.CredentialsJSON, "credentials_json takes the text of a key, not its path").Helpf("use credentials_file")
	}
}

func (c *Checker) pubsubEndpoint(gcp *settings.GCP) {
	if !c.Known(&gcp.Endpoint) || gcp.Endpoint == "" {
		return
	}
	if emulator, err := cloudname.IsEmulator(gcp.Endpoint); err != nil {
		c.Errorf(&gcp.Endpoint, "endpoint %v", err)
	} else if emulator {
		c.Refuse("cannot be used with an emulator, which is reached without TLS", &gcp.CredentialsFile, &gcp.CredentialsJSON)
	}
}

// pubsubName checks as much of a topic or subscription as is known before the start.
func (c *Checker) pubsubName(gcp *settings.GCP, collection string, field any) {
	o := c.Of(field)
	if o == nil || o.Invalid || strings.HasPrefix(o.Text, "{{") {
		return
	}
	if cloudname.IsPubSubPath(o.Text) {
		c.Ignored("when "+o.Key.Name+" is a full path", &gcp.Project)
	}
	project := gcp.Project
	if c.Has(&gcp.Project) && !c.Known(&gcp.Project) {
		project = "unknown"
	}
	lacksProject := project == "" && !cloudname.IsPubSubPath(o.Text)
	if _, err := cloudname.PubSubPath(project, collection, o.Text); err != nil && (lacksProject || c.Known(field) && tmpl.Literal(o.Text)) {
		c.Errorf(field, "%s %v", o.Key.Name, err)
	}
}

func (c *Checker) gcs(gcp *settings.GCP) {
	c.Ignored("on type gcs, whose buckets are named without one", &gcp.Project)
	if c.Known(&gcp.Endpoint) && gcp.Endpoint != "" {
		if err := scalar.URL(gcp.Endpoint, []string{"http", "https"}); err != nil {
			c.Errorf(&gcp.Endpoint, "endpoint %v", err)
		}
	}
}
