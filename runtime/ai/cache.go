package ai

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/decision"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/stores"
	"github.com/hikyakuc/hikyakuc/stores/memory"
)

const cacheVersion = 1

// A cache keeps sure decisions. A nil cache keeps none, and a store's error is a miss.
type cache struct {
	settings settings.Cache
	store    stores.Store
	host     *host.Host
	// salt stands for all that decides an answer besides the message, so that a
	// router never reads the decisions of one with other settings.
	salt [sha256.Size]byte
}

// A cached decision is stored as this.
type cached struct {
	Version      int             `json:"v"`
	Model        string          `json:"model"`
	Destinations []string        `json:"destinations"`
	Confidence   float64         `json:"confidence"`
	Answers      []stores.Answer `json:"answers"`
	Reason       string          `json:"reason,omitempty"`
}

type cacheKey struct{ route, router string }

func newCache(h *host.Host, c Config) *cache {
	s := c.Settings
	if s.Cache == nil {
		return nil
	}
	description := fmt.Appendf(nil, "%q %q %q %v %v %v", c.Fingerprint, s.Instructions, s.Candidates, s.Multi, s.MinConfidence, s.MinMargin)
	for _, m := range c.Models {
		description = fmt.Appendf(description, " %q", m.Name())
	}
	out := &cache{settings: s.Cache.WithDefaults(), host: h, salt: sha256.Sum256(description)}
	if s.Cache.Store != "" {
		out.store = h.Store(s.Cache.Store)
	} else {
		out.store = host.Shared(h.Relay, cacheKey{h.Name, c.Fingerprint}, func() stores.Store { return memory.NewCache(out.settings.Size) })
	}
	return out
}

// key returns where the decision for m is kept, or "" if it is not to be. It is
// a hash, so that a store's key names give nothing away.
func (c *cache) key(ctx context.Context, m *message.Message, q *model.Question, records []stores.CallRecord) string {
	if c == nil {
		return ""
	}
	h := sha256.New()
	h.Write(c.salt[:])
	if c.settings.Key.IsSet() {
		key, err := c.settings.Key.Render(m)
		if err != nil || key == "" {
			return ""
		}
		h.Write([]byte(key))
	} else {
		for _, t := range q.Turns {
			fmt.Fprintf(h, "%d:%s", len(t.Content), t.Content)
		}
	}
	key := "aicache:" + c.host.Name + ":" + hex.EncodeToString(h.Sum(nil)[:16])
	if !c.settings.Key.IsSet() || !slices.ContainsFunc(records, isCorrected) {
		return key
	}
	// A cache.key knows nothing of corrections, so the model must see this message.
	// The replica that took a correction could not reach a cache in this process.
	wasWrong := func(rec stores.CallRecord) bool { return isCorrected(rec) && strings.Contains(rec.CacheKey, key) }
	if c.settings.Store == "" && slices.ContainsFunc(records, wasWrong) && !decision.IsDryRun(ctx) {
		_ = c.drop(ctx, key) // memory does not fail
	}
	return ""
}

// load fills d from the cache, and reports whether it did.
func (c *cache) load(ctx context.Context, key string, d *decision.Detail) bool {
	if key == "" {
		return false
	}
	var entry cached
	text, found, err := c.store.Get(ctx, key)
	if err != nil || !found || json.Unmarshal(text, &entry) != nil || entry.Version != cacheVersion ||
		len(entry.Destinations) == 0 || slices.ContainsFunc(entry.Destinations, func(name string) bool { return !c.host.Declared(name) }) {
		return false
	}
	d.Model = entry.Model
	d.Destinations = entry.Destinations
	d.Confidence = entry.Confidence
	d.Answers = entry.Answers
	d.Reason = entry.Reason
	d.Cached = true
	d.CacheKey = key
	d.Why = "the cache holds a decision for a message like it"
	return true
}

func (c *cache) save(ctx context.Context, key string, d *decision.Detail) {
	if key == "" || decision.IsDryRun(ctx) {
		return
	}
	text, _ := json.Marshal(cached{cacheVersion, d.Model, d.Destinations, d.Confidence, d.Answers, d.Reason}) // its numbers are finite
	d.CacheKey = key                                                                                          // even after an error, the write may have happened
	_ = c.store.Set(ctx, key, text, c.settings.TTL)
}

func (c *cache) drop(ctx context.Context, key string) error {
	if c == nil {
		return nil
	}
	return c.store.Delete(ctx, key)
}
