package rig

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
)

// client uses no proxy, and leaves no idle connection for a relay to wait on.
var client = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

// An Answer is an HTTP response, read whole.
type Answer struct {
	Code   int
	Header http.Header
	Body   string
}

// Post sends a body. Headers are pairs of name and value.
func Post(t testing.TB, url, body string, headers ...string) Answer {
	t.Helper()
	a, err := Do(http.MethodPost, url, strings.NewReader(body), headers...)
	testkit.Must(t, err)
	return a
}

// Get fetches a URL.
func Get(t testing.TB, url string) Answer {
	t.Helper()
	a, err := Do(http.MethodGet, url, nil)
	testkit.Must(t, err)
	return a
}

// PostLater is [Post] that returns at once, with a function that waits for the answer.
func PostLater(t testing.TB, url, body string, headers ...string) func() Answer {
	var a Answer
	failure := make(chan error, 1)
	go func() {
		var err error
		a, err = Do(http.MethodPost, url, strings.NewReader(body), headers...)
		failure <- err
	}()
	return func() Answer {
		t.Helper()
		testkit.Must(t, <-failure)
		return a
	}
}

// Do makes any request, from any goroutine.
func Do(method, url string, body io.Reader, headers ...string) (Answer, error) {
	req, err := http.NewRequest(method, url, body)
	if err != nil {
		return Answer{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Add(headers[i], headers[i+1])
	}
	resp, err := client.Do(req)
	if err != nil {
		return Answer{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return Answer{resp.StatusCode, resp.Header, string(text)}, err
}
