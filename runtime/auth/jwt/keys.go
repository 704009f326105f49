package jwt

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"github.com/hikyakuc/hikyakuc/runtime/auth"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
)

const (
	refreshEvery = 15 * time.Minute
	fetchLimit   = 5 * time.Second
	// askEvery is how often callers can cause a fetch by naming an unknown key.
	askEvery = 10 * time.Second
)

// A keySet follows the keys at one URL, and keeps the last that it got through
// outages and reloads. The library's own refresher would hold up the start, and
// refuse the callers that arrive while it fetches a new key.
type keySet struct {
	host *host.Host
	url  string

	mu       sync.Mutex
	keys     keyfunc.Keyfunc // nil until a fetch succeeds
	failing  bool            // the last fetch failed
	fetching chan struct{}   // closed when the fetch in progress ends
	asked    time.Time
}

type location string

func keysAt(h *host.Host, url string) *keySet {
	return host.Shared(h.Relay, location(url), func() *keySet {
		k := &keySet{host: h, url: url}
		k.refresh(false)
		go k.follow()
		return k
	})
}

func (k *keySet) follow() {
	for ticks := time.Tick(refreshEvery); ; {
		select {
		case <-ticks:
			k.refresh(false)
		case <-k.host.Stopping.Done():
			return
		}
	}
}

// find is a [jwt.Keyfunc]. It waits for a fetch if the token's key may be new.
func (k *keySet) find(token *jwt.Token) (any, error) {
	key, err := k.lookUp(token)
	if !errors.Is(err, jwkset.ErrKeyNotFound) && !errors.Is(err, auth.ErrUndecided) {
		return key, err
	}
	if fetched := k.refresh(true); fetched != nil {
		<-fetched
	}
	return k.lookUp(token)
}

func (k *keySet) lookUp(token *jwt.Token) (any, error) {
	k.mu.Lock()
	keys, failing := k.keys, k.failing
	k.mu.Unlock()
	if keys == nil {
		return nil, auth.ErrUndecided
	}
	key, err := keys.Keyfunc(token)
	if failing && errors.Is(err, jwkset.ErrKeyNotFound) {
		return nil, auth.ErrUndecided
	}
	return key, err
}

// refresh starts a fetch, unless one is in progress or a caller asks too soon.
// It returns what to wait on, if anything.
func (k *keySet) refresh(forCaller bool) <-chan struct{} {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fetching != nil || forCaller && time.Since(k.asked) < askEvery {
		return k.fetching
	}
	if forCaller {
		k.asked = time.Now()
	}
	k.fetching = make(chan struct{})
	go k.update()
	return k.fetching
}

func (k *keySet) update() {
	keys, err := k.fetch()
	k.mu.Lock()
	k.failing = err != nil
	if err == nil {
		k.keys = keys
	}
	close(k.fetching)
	k.fetching = nil
	k.mu.Unlock()
	if err != nil {
		k.host.Log.Warn("cannot fetch the keys at jwks_url", "error", err, "help", "check the URL and the network")
	}
}

func (k *keySet) fetch() (keyfunc.Keyfunc, error) {
	stored, err := jwkset.NewStorageFromHTTP(k.url, jwkset.HTTPClientStorageOptions{
		Ctx: k.host.Work, HTTPTimeout: fetchLimit,
		Client:          &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}, // a kept connection could be dead
		ValidateOptions: jwkset.JWKValidateOptions{SkipAll: true},                                                            // one key's odd metadata must not void the set
	})
	if err != nil {
		return nil, err
	}
	return keyfunc.New(keyfunc.Options{Storage: stored, UseWhitelist: []jwkset.USE{jwkset.UseSig, ""}})
}
