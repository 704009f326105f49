// Package sns lets in what Amazon SNS has signed, and confirms its subscriptions.
//
// A message names the certificate that checks it and the URL that confirms it. Each is
// fetched only from the SNS endpoint of a listed topic's region, over HTTPS, with no redirect.
package sns

import (
	"crypto"
	"crypto/rsa"
	_ "crypto/sha1" // for SignatureVersion 1
	_ "crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	fetchLimit = 5 * time.Second
	// askEvery is how often callers can cause a fetch that fails.
	askEvery       = time.Second
	maxAnswerBytes = 64 << 10
)

var (
	certificatePath = regexp.MustCompile(`^/SimpleNotificationService-\w+\.pem$`)
	hashes          = map[string]crypto.Hash{"1": crypto.SHA1, "2": crypto.SHA256}
	confirmation    = []string{"Message", "MessageId", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"}
	// signedFields are in the order of signing, for each type of message.
	signedFields = map[string][]string{
		"Notification":             {"Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type"},
		"SubscriptionConfirmation": confirmation,
		"UnsubscribeConfirmation":  confirmation,
	}
)

type verifier struct {
	endpoints map[string]string // by topic
	client    http.Client
	keys      sync.Map // of *rsa.PublicKey, by URL

	fetching sync.Mutex
	failed   time.Time
}

// New demands the signature of SNS on a message from one of s.Topics.
func New(s settings.SNSAuth) auth.Option { return option(s, http.DefaultTransport) }

func option(s settings.SNSAuth, transport http.RoundTripper) auth.Option {
	return func(_ *host.Host, g *auth.Guard) error {
		v := &verifier{endpoints: map[string]string{}, client: http.Client{
			Transport: transport, Timeout: fetchLimit,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}}
		for _, topic := range s.Topics {
			endpoint, ok := settings.SNSEndpoint(topic)
			if !ok {
				return fmt.Errorf("auth: sns: %q is not the ARN of a topic", topic)
			}
			v.endpoints[topic] = endpoint
		}
		g.Signatures++
		g.Checks = append(g.Checks, func(auth.Request) (auth.BodyCheck, error) { return v.verify, nil })
		g.Signed = append(g.Signed, func(_ auth.Request, m *message.Message) *auth.Response {
			return v.confirm(m, g.ChecksOnly)
		})
		return nil
	}
}

func (v *verifier) verify(sent []byte) error {
	body, _ := value.Parse(value.View(sent))
	fields, hash := signedFields[body.At("Type").Text()], hashes[body.At("SignatureVersion").Text()]
	signature, err := base64.StdEncoding.DecodeString(body.At("Signature").Text())
	if fields == nil || hash == 0 || err != nil {
		return errors.New("sns: the body is no signed message; raw message delivery must be off")
	}
	location, err := v.urlIn(body, "SigningCertURL")
	if err != nil {
		return err
	}
	if !certificatePath.MatchString(location.Path) {
		return errors.New("sns: SigningCertURL is not that of a certificate")
	}
	key, err := v.key("https://" + location.Host + location.Path)
	if err != nil {
		return fmt.Errorf("sns: %w: %w", auth.ErrUndecided, err)
	}
	digest := hash.New()
	for _, name := range fields {
		switch text, _ := body.Get(name); text.Kind() {
		case value.KindNull:
		case value.KindString:
			digest.Write([]byte(name + "\n" + text.Text() + "\n"))
		default:
			return fmt.Errorf("sns: %s is not text", name)
		}
	}
	if rsa.VerifyPKCS1v15(key, hash, digest.Sum(nil), signature) != nil {
		return errors.New("sns: the signature does not match")
	}
	return nil
}

// urlIn returns the URL in a field, if it leads to the endpoint of the message's topic.
func (v *verifier) urlIn(body value.Value, name string) (*url.URL, error) {
	endpoint, listed := v.endpoints[body.At("TopicArn").Text()]
	if !listed {
		return nil, errors.New("sns: the topic is not among topics")
	}
	if !strings.HasPrefix(body.At(name).Text(), "https://"+endpoint+"/") {
		return nil, fmt.Errorf("sns: %s does not lead to %s", name, endpoint)
	}
	location, err := url.Parse(body.At(name).Text())
	if err != nil {
		return nil, fmt.Errorf("sns: %s is malformed", name)
	}
	return location, nil
}

// key returns that of a certificate. Only those that SNS has served are kept, so callers cannot fill the cache.
func (v *verifier) key(location string) (*rsa.PublicKey, error) {
	if key, ok := v.keys.Load(location); ok {
		return key.(*rsa.PublicKey), nil
	}
	v.fetching.Lock()
	defer v.fetching.Unlock()
	if key, ok := v.keys.Load(location); ok {
		return key.(*rsa.PublicKey), nil
	}
	if time.Since(v.failed) < askEvery {
		return nil, errors.New("the fetch of a certificate has just failed")
	}
	key, err := v.fetchKey(location)
	if err != nil {
		v.failed = time.Now()
		return nil, err
	}
	v.keys.Store(location, key)
	return key, nil
}

func (v *verifier) fetchKey(location string) (*rsa.PublicKey, error) {
	text, err := v.get(location)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("the certificate is not PEM")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, err
	}
	key, ok := certificate.PublicKey.(*rsa.PublicKey)
	if !ok {
		return nil, errors.New("the certificate has no RSA key")
	}
	return key, nil
}

// get leaves the URL out of its errors, as that may hold a token.
func (v *verifier) get(location string) ([]byte, error) {
	answer, err := v.client.Get(location)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("SNS answered %d", answer.StatusCode)
	}
	return io.ReadAll(io.LimitReader(answer.Body, maxAnswerBytes))
}

// confirm answers the messages that are about the subscription. With dryRun, it does not call SNS.
func (v *verifier) confirm(m *message.Message, dryRun bool) *auth.Response {
	body, _ := value.Parse(m.BodyText())
	switch body.At("Type").Text() {
	case "SubscriptionConfirmation":
		location, err := v.urlIn(body, "SubscribeURL")
		if err == nil && !dryRun {
			_, err = v.get(location.String())
		}
		if err != nil {
			return &auth.Response{Err: fmt.Errorf("confirm the subscription: %w", err)}
		}
		return auth.Text(http.StatusOK, "")
	case "UnsubscribeConfirmation": // its SubscribeURL would undo it
		return auth.Text(http.StatusOK, "")
	}
	return nil
}
