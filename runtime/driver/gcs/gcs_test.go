package gcs

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/gcptest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/drivertest"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/google"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

func input(b *gcptest.Bucket, keys settings.BucketInput, splitter transform.Split) driver.Source {
	keys.Bucket, keys.Interval = gcptest.BucketName, cmp.Or(keys.Interval, 10*time.Millisecond)
	keys.After = cmp.Or(keys.After, "delete")
	return Source(settings.GCSInput{BucketInput: keys, GCP: settings.GCP{Endpoint: b.URL + "/storage/v1/"}}, splitter)
}

func output(b *gcptest.Bucket, keys settings.BucketOutput) driver.Destination {
	keys.Bucket = cmp.Or(keys.Bucket, gcptest.BucketName)
	return Destination(settings.GCSOutput{BucketOutput: keys, GCP: settings.GCP{Endpoint: b.URL}}, nil)
}

func start(t *testing.T, s driver.Source) (*drivertest.Intake, func()) {
	in := drivertest.NewIntake()
	return in, drivertest.Start(t, s, in)
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func isListing(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/o")
}

func TestSuite(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) drivertest.Pair {
		b := gcptest.NewBucket(t, nil)
		return drivertest.Pair{
			Source:      func() driver.Source { return input(b, settings.BucketInput{Split: settings.SplitLines}, nil) },
			Destination: func() driver.Destination { return output(b, settings.BucketOutput{}) },
			Interrupt:   b.CloseClientConnections, Redelivers: true, Headers: true,
		}
	})
}

func TestObjectsRead(t *testing.T) {
	const zipped = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\xd4\x49\x02\x00\xdf\x13\xd9\x2c\x03\x00\x00\x00" // a,b
	b := gcptest.NewBucket(t, nil)
	b.PutWith(fakestorage.ObjectAttrs{Name: "in/a b?#%", Generation: 7, Metadata: map[string]string{"team": "x"}}, "[1,2]")
	b.PutWith(fakestorage.ObjectAttrs{Name: "in/b", Generation: 7, ContentType: "text/csv"}, "no")
	b.PutWith(fakestorage.ObjectAttrs{Name: "in/c", Generation: 8, ContentType: "text/csv", ContentEncoding: "gzip"}, zipped)
	b.Put("in/folder/", "")
	b.Put("other", "x")
	each := transform.SplitJQ(elements)
	in, stop := start(t, input(b, settings.BucketInput{Prefix: "in/", Split: ".[]"}, each))
	hash := func(name string) string { return mapping.ShortHash([]byte("data/" + name)) }
	for _, want := range []string{
		"7-1-" + hash("in/a b?#%") + ` "1" application/json [Team=x] in/a b?#% 7 5 1 false`,
		"7-2-" + hash("in/a b?#%") + ` "2" application/json [Team=x] in/a b?#% 7 5 2 false`,
		"7-0-" + hash("in/b") + ` "no" text/csv [] in/b 7 2 <nil> true`,
		"8-0-" + hash("in/c") + ` "a,b" text/csv [] in/c 8 23 <nil> true`,
	} {
		a := in.Next(t)
		a.Ack()
		got := fmt.Sprintf("%s %q %s %v", a.ID(), a.Body(), a.ContentType(), drivertest.Fields(a.Header))
		for _, name := range []string{"name", "generation", "size", "item"} {
			v, _ := a.Attributes.Get("gcs." + name)
			got += fmt.Sprint(" ", v.Any())
		}
		_, failed := a.Attributes.Get("gcs.split_error")
		equal(t, []string{fmt.Sprint(got, " ", failed)}, want)
	}
	stop()
	equal(t, b.Names(), "in/folder/", "other")
}

func TestAfter(t *testing.T) {
	for after, want := range map[string][]string{"delete": nil, "keep": {"a"}, "move": {"done/a"}} {
		t.Run(after, func(t *testing.T) {
			var listings atomic.Int64
			b := gcptest.NewBucket(t, func(_ http.ResponseWriter, r *http.Request) bool {
				if isListing(r) {
					listings.Add(1)
				}
				return false
			})
			b.Put("a", "old")
			in, stop := start(t, input(b, settings.BucketInput{After: after, MoveTo: "done/"}, nil))
			quiet := func() {
				t.Helper()
				goal := listings.Load() + 4
				testkit.Eventually(t, "more polls", func() bool { return listings.Load() >= goal })
				if len(in.Arrivals) > 0 {
					t.Error("an object was read again")
				}
			}
			old := in.Next(t)
			b.Put("a", "new")
			fresh := in.Next(t)
			old.Ack()
			quiet()
			equal(t, b.Names(), "a")
			fresh.Nack()
			again := in.Next(t)
			again.Ack()
			if again.ID() != fresh.ID() || again.ID() == old.ID() || again.BodyText() != "new" {
				t.Errorf("%s %s came again as %s", fresh.ID(), again.Body(), again.ID())
			}
			quiet()
			stop()
			equal(t, b.Names(), want...)
		})
	}
}

func TestBrokenRequests(t *testing.T) {
	var (
		b                   *gcptest.Bucket
		listings, downloads atomic.Int64
	)
	b = gcptest.NewBucket(t, func(w http.ResponseWriter, r *http.Request) bool {
		if isListing(r) && listings.Add(1) > 1 || r.Method != http.MethodGet {
			return false
		}
		if !isListing(r) {
			if downloads.Add(1) > 1 {
				return false
			}
			whole := httptest.NewRecorder()
			b.Serve(whole, r)
			maps.Copy(w.Header(), whole.Header())
			_, _ = w.Write(whole.Body.Next(6))
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done() // only the timeout and a retry get past this
		return true
	})
	b.Put("a", "one\ntwo\nthree\n")
	in, _ := start(t, input(b, settings.BucketInput{Split: settings.SplitLines, Interval: time.Hour, Timeout: 500 * time.Millisecond}, nil))
	var got []string
	for range 3 {
		a := in.Next(t)
		a.Ack()
		line, _ := a.Attributes.Get("gcs.line")
		got = append(got, fmt.Sprint(line.Any(), ":", a.BodyText()))
	}
	equal(t, got, "1:one", "2:two", "3:three")
}

func TestObjectsWritten(t *testing.T) {
	b := gcptest.NewBucket(t, nil)
	d := drivertest.Open(t, output(b, settings.BucketOutput{
		Key: settings.Template{Text: "x/y"}, ContentType: "text/csv",
		Payload: settings.Payload{Headers: settings.Map[settings.Template]{{Name: "team", Value: settings.Template{Text: "a"}}}},
	}))
	m := drivertest.Message("one")
	m.Header = message.Header{
		{Name: "Idempotency-Key", Value: "k"}, {Name: "Big", Value: strings.Repeat("x", 8<<10)},
		{Name: "Odd", Value: "\n"}, {Name: "Via", Value: "1"}, {Name: "Via", Value: "é"},
	}
	var replies []string
	for range 2 {
		reply, err := d.Send(t.Context(), m)
		if err != nil {
			t.Fatal(err)
		}
		replies = append(replies, fmt.Sprint(drivertest.Fields(reply.Header)))
	}
	drivertest.WantError(t, drivertest.Deliver(t, d, "two"), "permanent [412 4xx gcs:412]")
	o := b.Get("x/y")
	equal(t, replies, fmt.Sprintf("[Gcs-Generation=%d]", o.Generation), "[Gcs-Existing=true]")
	equal(t, []string{string(o.Content), o.ContentType, fmt.Sprint(o.Metadata)}, "one", "text/csv", "map[Idempotency-Key:k Team:a Via:1, é]")

	misnamed := drivertest.Open(t, output(b, settings.BucketOutput{Key: settings.Template{Text: "\xff"}}))
	drivertest.WantError(t, drivertest.Deliver(t, misnamed, "x"), "permanent [template]")
	absent := drivertest.Open(t, output(b, settings.BucketOutput{Bucket: "absent"}))
	drivertest.WantError(t, absent.(driver.Checker).Check(t.Context(), ""), "permanent [404 4xx gcs:404]")
}

func TestErrors(t *testing.T) {
	var status, requests atomic.Int64
	b := gcptest.NewBucket(t, func(w http.ResponseWriter, _ *http.Request) bool {
		requests.Add(1)
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(int(status.Load()))
		return true
	})
	d := drivertest.Open(t, output(b, settings.BucketOutput{}))
	for code, want := range map[int64]string{
		403: "permanent [403 4xx gcs:403]", 429: "rate_limited [429 4xx gcs:429]", 503: "transient [503 5xx gcs:503]", 504: "timeout [504 5xx gcs:504]",
	} {
		status.Store(code)
		requests.Store(0)
		err := drivertest.Deliver(t, d, "x")
		drivertest.WantError(t, err, want)
		if requests.Load() != 1 || driver.Classify(err).RetryAfter != 3*time.Second {
			t.Errorf("%d took %d requests, and asks for a wait of %v", code, requests.Load(), driver.Classify(err).RetryAfter)
		}
		if err := d.(driver.Checker).Check(t.Context(), ""); (err == nil) != (code == http.StatusForbidden) {
			t.Errorf("the check of %d gave %v", code, err)
		}
	}
	b.Close()
	err := drivertest.Deliver(t, d, "x")
	drivertest.WantError(t, err, "transient [connect]")
	if strings.Contains(err.Error(), "http://") {
		t.Errorf("a URL hides the cause: %v", err)
	}
}

func TestCredentials(t *testing.T) {
	var authorization atomic.Value
	b := gcptest.NewBucket(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"access_token":"granted","token_type":"Bearer","expires_in":3600}`)
			return true
		}
		authorization.Store(r.Header.Get("Authorization"))
		return false
	})
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key := fmt.Sprintf(`{"type":"service_account","client_email":"relay@example.com","token_uri":"%s/token","private_key":%q}`,
		b.URL, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)}))
	file := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(file, []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	to := func(keys settings.GCP) driver.Destination {
		return Destination(settings.GCSOutput{BucketOutput: settings.BucketOutput{Bucket: gcptest.BucketName}, GCP: keys}, nil)
	}
	t.Setenv("STORAGE_EMULATOR_HOST", b.URL)
	for keys, want := range map[settings.GCP]string{
		{}: "", {CredentialsFile: file}: "Bearer granted", {Endpoint: b.URL, CredentialsJSON: "\ufeff" + key}: "Bearer granted",
	} {
		if err := drivertest.Deliver(t, drivertest.Open(t, to(keys)), "x"); err != nil || authorization.Load() != want {
			t.Errorf("sent %q, want %q; error: %v", authorization.Load(), want, err)
		}
	}
	for keys, want := range map[settings.GCP]string{
		{CredentialsFile: file + "x"}: "gcp.credentials_file: open", {Endpoint: "localhost:1"}: "gcp.endpoint must be a URL",
		{CredentialsJSON: `{"type":"authorized_user","refresh_token":"private"}`}: "gcp.credentials_json is not the JSON key",
	} {
		if err := fmt.Sprint(to(keys).Open(drivertest.Host(t, "out"))); !strings.HasPrefix(err, want) || strings.Contains(err, "private") {
			t.Errorf("got %s, want %s", err, want)
		}
	}

	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	if found, err := google.Credentials(settings.GCP{}); err != nil || string(found.JSON()) != key {
		t.Errorf("the default credentials are not those of the variable: %v", err)
	}
}

// elements stands for the jq program .[], on an array of numbers.
func elements(dst []byte, m *message.Message) ([]byte, error) {
	var numbers []int
	err := json.Unmarshal(m.Body(), &numbers)
	for _, n := range numbers {
		dst = fmt.Appendln(dst, n)
	}
	return dst, err
}
