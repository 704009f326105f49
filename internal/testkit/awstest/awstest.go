// Package awstest runs stand-ins for AWS on loopback.
package awstest

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/hikyakuc/hikyakuc/internal/cloudname"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Region is where everything is.
const Region = "us-east-1"

// Env keeps the SDK from the machine's own files, credentials and metadata service.
var Env = map[string]string{
	"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "environment",
	"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
}

// Keys returns those for an endpoint, and applies [Env] until the test ends.
func Keys(t testing.TB, endpoint string) settings.AWS {
	for name, text := range Env {
		t.Setenv(name, text)
	}
	return settings.AWS{Region: Region, Endpoint: endpoint, AccessKeyID: "test", SecretAccessKey: "test"}
}

// Config is for a test's own clients, which keep no connection.
func Config(endpoint string) aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	}
}

// Moto starts moto, and returns a proxy to it whose connections the test may cut.
func Moto(t testing.TB) *httptest.Server {
	t.Helper()
	program := testkit.Need(t, "moto_server", "moto, with flask, flask-cors and jsonpath-ng, from conda-forge")
	port := strconv.Itoa(testkit.FreePort(t))
	cmd := exec.Command(program, "-H", "127.0.0.1", "-p", port)
	address := "127.0.0.1:" + port
	cmd.Env = os.Environ()
	for name, text := range Env {
		if text != "" {
			cmd.Env = append(cmd.Env, name+"="+text)
		}
	}
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("moto did not start: %v", err)
		}
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport, proxy.ErrorLog = &http.Transport{DisableKeepAlives: true}, log.New(io.Discard, "", 0)
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server
}

var names atomic.Int64

// Name returns one that no other queue, topic, bus or bucket has.
func Name() string { return "name-" + strconv.FormatInt(names.Add(1), 10) }

// Queue creates one, and returns its URL and ARN.
func Queue(t testing.TB, endpoint, name string) (queueURL, arn string) {
	t.Helper()
	input := &awssqs.CreateQueueInput{QueueName: &name}
	if cloudname.IsFIFO(name) {
		input.Attributes = map[string]string{"FifoQueue": "true"}
	}
	out, err := awssqs.NewFromConfig(Config(endpoint)).CreateQueue(t.Context(), input)
	testkit.Must(t, err)
	return *out.QueueUrl, "arn:aws:sqs:" + Region + ":123456789012:" + name
}

// BucketName is that of every [Bucket].
const BucketName = "data"

// A Bucket is gofakes3 with one bucket.
type Bucket struct {
	*httptest.Server
	t       testing.TB
	backend *s3mem.Backend
}

// NewBucket starts one. If wrap is not nil, requests pass through what it returns.
func NewBucket(t testing.TB, wrap func(http.Handler) http.Handler) *Bucket {
	backend := s3mem.New()
	testkit.Must(t, backend.CreateBucket(BucketName))
	handler := gofakes3.New(backend).Server()
	if wrap != nil {
		handler = wrap(handler)
	}
	b := &Bucket{httptest.NewServer(handler), t, backend}
	t.Cleanup(b.Close)
	return b
}

// Put writes an object.
func (b *Bucket) Put(name, content string) {
	_, err := b.backend.PutObject(BucketName, name, map[string]string{}, strings.NewReader(content), int64(len(content)), nil)
	testkit.Must(b.t, err)
}

// Get returns an object's content and headers.
func (b *Bucket) Get(name string) (string, map[string]string) {
	b.t.Helper()
	o, err := b.backend.GetObject(BucketName, name, nil)
	testkit.Must(b.t, err)
	content, err := io.ReadAll(o.Contents)
	testkit.Must(b.t, err)
	return string(content), o.Metadata
}

// Names lists the objects, in order.
func (b *Bucket) Names() (names []string) {
	list, err := b.backend.ListBucket(BucketName, nil, gofakes3.ListBucketPage{})
	testkit.Must(b.t, err)
	for _, o := range list.Contents {
		names = append(names, o.Key)
	}
	return names
}
