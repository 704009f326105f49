// Command customers measures how far customers who hang or fail delay the others.
//
//	customers RELAY
//
// The relay is bench/customers.yaml. It runs twice: with every customer healthy, and with a
// tenth that hang and a tenth that fail until the load is over.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"
)

const (
	customers = 10_000
	events    = 30_000
	perSecond = 1000
	patience  = 2 * time.Minute
)

type event struct {
	Tenant, N int
	SentAt    time.Time
}

// A receiver is the endpoint of every customer.
type receiver struct {
	mended chan struct{} // closed once all are healthy

	mu    sync.Mutex
	seen  map[int]bool
	waits []time.Duration // of those who are always healthy
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var e event
	body, _ := io.ReadAll(req.Body) // a short one does not parse
	if json.Unmarshal(body, &e) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	select {
	case <-r.mended:
	default:
		switch e.Tenant % 10 {
		case 0:
			<-req.Context().Done()
			return
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[e.N] = true
	if e.Tenant%10 > 1 {
		r.waits = append(r.waits, time.Since(e.SentAt))
	}
}

func (r *receiver) missing() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return events - len(r.seen)
}

func main() {
	for _, name := range []string{"healthy", "troubled"} {
		if err := race(os.Args[1], name); err != nil {
			log.Fatal(err)
		}
	}
}

func race(binary, name string) error {
	r := &receiver{mended: make(chan struct{}), seen: map[int]bool{}}
	mend := sync.OnceFunc(func() { close(r.mended) })
	if name == "healthy" {
		mend()
	}
	server := httptest.NewServer(r)
	defer server.Close()
	dir, err := os.MkdirTemp("", "customers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	relay, address, err := start(binary, dir, server.URL)
	if err != nil {
		return err
	}
	defer func() { _, _ = relay.Process.Kill(), relay.Wait() }() // the race is over

	refused := load("http://" + address)
	mend()
	for began := time.Now(); r.missing() > refused && time.Since(began) < patience; {
		time.Sleep(100 * time.Millisecond)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", relay.Process.Pid))
	lost := r.missing() - refused
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.Sort(r.waits)
	fmt.Printf("%-9s p50 %v  p99 %v  refused %d  lost %d  peak %s kB\n", name, r.waits[len(r.waits)/2], r.waits[len(r.waits)*99/100],
		refused, lost, regexp.MustCompile(`VmHWM:\s*(\d+)|$`).FindSubmatch(status)[1])
	return err
}

func start(binary, dir, url string) (relay *exec.Cmd, address string, _ error) {
	table := []byte("tenant,url,secret\n")
	for i := range customers {
		table = fmt.Appendf(table, "%d,%s/%[1]d,whsec_a2V5LW9mLWEtY3VzdG9tZXI=\n", i, url)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	address, relay = free.Addr().String(), exec.Command(binary)
	relay.Dir, relay.Env = dir, append(os.Environ(), "LISTEN="+address)
	if err := errors.Join(free.Close(), os.WriteFile(filepath.Join(dir, "endpoints.csv"), table, 0o600), relay.Start()); err != nil {
		return nil, "", err
	}
	for range 100 {
		if conn, err := net.Dial("tcp", address); err == nil {
			return relay, address, conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil, "", errors.Join(errors.New("the relay does not listen"), relay.Process.Kill())
}

// load posts the events at a steady rate, and returns how many were refused.
func load(url string) (refused int) {
	client := http.Client{Transport: &http.Transport{MaxConnsPerHost: 64, MaxIdleConnsPerHost: 64}}
	var posts sync.WaitGroup
	var mu sync.Mutex
	began := time.Now()
	for n := range events {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / perSecond)))
		posts.Go(func() {
			body, _ := json.Marshal(event{n * 7919 % customers, n, time.Now()}) // it cannot fail
			answer, err := client.Post(url, "application/json", bytes.NewReader(body))
			if err == nil {
				_, _ = io.Copy(io.Discard, answer.Body) // so that the connection is kept
				answer.Body.Close()
			}
			if err != nil || answer.StatusCode != http.StatusAccepted {
				mu.Lock()
				defer mu.Unlock()
				refused++
			}
		})
	}
	posts.Wait()
	return refused
}
