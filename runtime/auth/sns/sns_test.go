package sns

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	topic       = "arn:aws:sns:eu-west-1:123456789012:orders"
	certificate = "https://sns.eu-west-1.amazonaws.com/SimpleNotificationService-0a1b.pem"
	subscribe   = "https://sns.eu-west-1.amazonaws.com/?Action=ConfirmSubscription&Token=t"
)

// A fake stands in for SNS, and opens no socket.
type fake struct {
	pem   []byte
	asked []string
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	f.asked = append(f.asked, r.URL.String())
	w := httptest.NewRecorder()
	switch r.URL.String() {
	case certificate:
		w.Body.Write(f.pem)
	case subscribe:
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	return w.Result(), nil
}

func TestSignaturesAndConfirmation(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	testkit.Must(t, err)
	service := &fake{pem: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
	g, err := auth.Open(nil, option(settings.SNSAuth{Topics: []string{topic}}, service))
	testkit.Must(t, err)

	type fields = map[string]string
	sign := func(hash crypto.Hash, text string) string {
		digest := hash.New()
		digest.Write([]byte(text))
		signature, err := rsa.SignPKCS1v15(nil, key, hash, digest.Sum(nil))
		testkit.Must(t, err)
		return base64.StdEncoding.EncodeToString(signature)
	}
	const head, tail = "Message\na\n\"b\"\nMessageId\n1\n", "Timestamp\nnow\nTopicArn\n" + topic + "\nType\nNotification\n"
	send := func(changes fields) (*auth.Response, error) {
		all := fields{
			"Type": "Notification", "Message": "a\n\"b\"", "MessageId": "1", "Timestamp": "now", "TopicArn": topic,
			"SigningCertURL": certificate, "SignatureVersion": "2", "Signature": sign(crypto.SHA256, head+tail),
		}
		maps.Copy(all, changes)
		body, err := json.Marshal(all)
		testkit.Must(t, err)
		pending, err := g.Admit(auth.Request{})
		testkit.Must(t, err)
		if err := pending.Verify(body); err != nil {
			return nil, err
		}
		return g.Signed.Answer(auth.Request{}, message.New(body)), nil
	}

	for _, good := range []fields{{}, {"SignatureVersion": "1", "Subject": "s", "Signature": sign(crypto.SHA1, head+"Subject\ns\n"+tail)}} {
		if response, err := send(good); err != nil || response != nil {
			t.Errorf("%v: %v, %v", good, response, err)
		}
	}
	for _, bad := range []fields{
		{"Message": "other"}, {"Subject": "added"}, {"SignatureVersion": "3"}, {"Type": "Other"}, {"TopicArn": topic + "2"},
		{"SigningCertURL": "https://sns.eu-west-1.amazonaws.com.example.com/SimpleNotificationService-0a1b.pem"},
		{"SigningCertURL": "http://sns.eu-west-1.amazonaws.com/SimpleNotificationService-0a1b.pem"},
		{"SigningCertURL": subscribe},
	} {
		if _, err := send(bad); err == nil || errors.Is(err, auth.ErrUndecided) {
			t.Errorf("%v: %v", bad, err)
		}
	}
	about := func(kind, url string) *auth.Response {
		text := head + "SubscribeURL\n" + url + "\nTimestamp\nnow\nToken\nt\nTopicArn\n" + topic + "\nType\n" + kind + "\n"
		response, err := send(fields{"Type": kind, "SubscribeURL": url, "Token": "t", "Signature": sign(crypto.SHA256, text)})
		testkit.Must(t, err)
		return response
	}
	if about("SubscriptionConfirmation", subscribe).Code != 200 || about("UnsubscribeConfirmation", subscribe).Code != 200 {
		t.Error("a confirmation is not answered")
	}
	if about("SubscriptionConfirmation", "https://example.com/").Err == nil {
		t.Error("a SubscribeURL of another host passes")
	}
	if want := []string{certificate, subscribe}; !slices.Equal(service.asked, want) {
		t.Errorf("fetched %q", service.asked)
	}
	if _, err := send(fields{"SigningCertURL": "https://sns.eu-west-1.amazonaws.com/SimpleNotificationService-ff.pem"}); !errors.Is(err, auth.ErrUndecided) {
		t.Errorf("without its certificate: %v", err)
	}
}
