package nethttp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
)

// overHTTP2 returns a function that posts to a server which allows four streams.
func overHTTP2(t *testing.T, handler http.HandlerFunc) func(timeout time.Duration, size int) error {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.HTTP2 = true, &http.HTTP2Config{MaxConcurrentStreams: 4}
	server.StartTLS()
	t.Cleanup(server.Close)
	client := Engine(httpclient.Network{TLS: server.Client().Transport.(*http.Transport).TLSClientConfig})
	t.Cleanup(client.Close)
	u, err := url.Parse(server.URL)
	testkit.Must(t, err)
	return func(timeout time.Duration, size int) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		_, err := client.Exchange(ctx, &httpclient.Request{Method: http.MethodPost, URL: u, Body: make([]byte, size)})
		return err
	}
}

func TestNoRequestWaitsForAStream(t *testing.T) {
	const requests = 32
	var arrived atomic.Int32
	all := make(chan struct{})
	post := overHTTP2(t, func(_ http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == requests {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
	})
	var posts sync.WaitGroup
	for range requests {
		posts.Go(func() {
			if err := post(time.Minute, 2); err != nil {
				t.Error(err)
			}
		})
	}
	posts.Wait()
}

func TestConnectionIsKeptUntilItFallsSilent(t *testing.T) {
	var silent atomic.Bool
	peers := make(chan string, 4)
	post := overHTTP2(t, func(_ http.ResponseWriter, r *http.Request) {
		peers <- fmt.Sprint(r.Proto, r.RemoteAddr)
		if silent.Swap(false) {
			<-r.Context().Done()
		}
	})
	testkit.Must(t, post(time.Minute, 2))
	silent.Store(true)
	if post(time.Second, 2) == nil {
		t.Fatal("a request without an answer succeeded")
	}
	testkit.Must(t, post(time.Minute, 2))
	if first, second, third := <-peers, <-peers, <-peers; first != second || third == second || first[:6] != "HTTP/2" {
		t.Errorf("the connections were %s, %s and %s", first, second, third)
	}
}

func TestReceiverThatAnswersFirstGetsAll(t *testing.T) {
	const size = 9 << 20
	for name, copyTo := range map[string]func(http.ResponseWriter) io.Writer{
		"reads":  func(http.ResponseWriter) io.Writer { return io.Discard },
		"echoes": func(w http.ResponseWriter) io.Writer { return w },
	} {
		got := make(chan int64, 1)
		post := overHTTP2(t, func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			time.Sleep(200 * time.Millisecond)
			n, _ := io.Copy(copyTo(w), r.Body)
			got <- n
		})
		if err, n := post(time.Minute, size), <-got; err != nil || n != size {
			t.Errorf("a receiver that %s got %d bytes: %v", name, n, err)
		}
	}
}
