// Package amazon is what the drivers of AWS share. It links no service's client but that of the credentials.
package amazon

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	maxIdleConnections = 256
	maxSessionName     = 64
	// silenceLimit is how long a shared connection may be silent before a ping, and then before it is replaced.
	silenceLimit = 5 * time.Second
)

// A Config is what a service's client is made from. It makes one attempt at each request.
type Config struct {
	aws.Config
	client *http.Client
}

// Load reads the environment and the shared files, and contacts nothing. Only
// the key region comes before that of resource, which is a queue's URL or an ARN.
func Load(h *driver.Host, keys settings.AWS, resource string) (*Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(cmp.Or(keys.Region, cloudname.AWSRegion(resource))),
		config.WithSharedConfigProfile(keys.Profile),
		config.WithBaseEndpoint(keys.Endpoint),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { // credentials come by it too
			t.HTTP2 = &http.HTTP2Config{SendPingTimeout: silenceLimit, PingTimeout: silenceLimit}
		})),
		config.WithLogger(logging.Nop{}),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
	}
	if keys.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(h.Work, options...)
	if err != nil {
		return nil, fmt.Errorf("aws: %w", err)
	}
	if loaded.Region == "" {
		return nil, errors.New("no region is known; set aws.region or AWS_REGION")
	}
	// The SDK's client has AWS_CA_BUNDLE by now, but no way to close its connections.
	transport := loaded.HTTPClient.(*awshttp.BuildableClient).GetTransport()
	transport.MaxIdleConns = maxIdleConnections
	transport.MaxIdleConnsPerHost = maxIdleConnections
	c := &Config{loaded, &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
	c.HTTPClient, c.RetryMaxAttempts = c.client, 0 // or AWS_MAX_ATTEMPTS would bring retries back
	if keys.RoleARN != "" {
		c.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(c.Config), keys.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = Cut(mapping.ClientName(h), maxSessionName)
		}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return c, nil
}

// CloseIdle drops the connections that are not in use.
func (c *Config) CloseIdle() { c.client.CloseIdleConnections() }

// Seconds rounds d up.
func Seconds(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }

// Cut returns at most so many characters of text.
func Cut(text string, characters int) string {
	for i := range text {
		if characters--; characters < 0 {
			return text[:i]
		}
	}
	return text
}

// Reply returns one with the headers that have a value. Its arguments are names, each followed by its value.
func Reply(fields ...string) *driver.Reply {
	reply := &driver.Reply{Status: http.StatusOK}
	for field := range slices.Chunk(fields, 2) {
		if field[1] != "" {
			reply.Header = append(reply.Header, message.Field{Name: field[0], Value: field[1]})
		}
	}
	return reply
}
