package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/durable"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	pausesVersion = 1
	pausePeriod   = time.Second
	pauseTimeout  = 3 * time.Second
)

// A pauseFile is in the folder of the disk buffer.
type pauseFile struct {
	Version int          `json:"version"`
	Pauses  []host.Pause `json:"pauses"`
	// Unshared are those of them that no journal has yet. Any other that the journal lacks has been resumed elsewhere.
	Unshared []host.Pause `json:"unshared,omitempty"`
}

// parsePauses does without encoding/json's decoder, which would add to every relay that has the admin API.
func parsePauses(text string) (file pauseFile, _ error) {
	root, _ := value.Parse(text)
	list := func(key string) (pauses []host.Pause) {
		for p := range root.At(key).Items() {
			pauses = append(pauses, host.Pause{Destination: p.At("destination").Text(), Key: p.At("key").Text()})
		}
		return pauses
	}
	if root.At("version").Kind() != value.KindNumber {
		return file, errors.New("it is damaged; remove it to start with no pause")
	}
	return pauseFile{int(root.At("version").Float()), list("pauses"), list("unshared")}, nil
}

type pauseSet map[host.Pause]bool

func setOf(pauses []host.Pause) pauseSet {
	set := pauseSet{}
	for _, p := range pauses {
		set[p] = true
	}
	return set
}

func (s pauseSet) put(p host.Pause, on bool) {
	if on {
		s[p] = true
	} else {
		delete(s, p)
	}
}

// changesFrom returns the pauses that s has begun, as true, and those that it has ended.
func (s pauseSet) changesFrom(old pauseSet) pauseSet {
	changes := pauseSet{}
	for _, set := range []pauseSet{s, old} {
		for p := range set {
			if s[p] != old[p] {
				changes[p] = s[p]
			}
		}
	}
	return changes
}

// pauses keeps the relay's pauses, the journal's and the file's alike.
type pauses struct {
	host   *driver.Host
	faults *host.LogSummary

	mu sync.Mutex
	// shared is what the relay and the journal last agreed on, and the others are what the file has.
	shared, filed, filedUnshared pauseSet
}

// restorePauses comes before anything is sent.
func restorePauses(h *driver.Host) (*pauses, error) {
	p := &pauses{host: h, faults: h.Warnings("pauses cannot be stored or read, and will be tried again",
		"mend the journal's database or the buffer's volume", time.Minute)}
	var file pauseFile
	if h.BufferPath != "" {
		text, err := os.ReadFile(p.path())
		if err == nil {
			file, err = parsePauses(string(text))
		}
		if err == nil && file.Version > pausesVersion {
			err = errors.New("it was written by a newer release")
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", p.path(), err)
		}
	}
	p.filed, p.filedUnshared = setOf(file.Pauses), setOf(file.Unshared)
	p.apply(p.filed)
	p.shared = setOf(h.Control.Pauses())
	for _, pause := range file.Unshared {
		delete(p.shared, pause)
	}
	if h.BufferPath == "" && h.PauseStore == nil {
		return p, nil
	}
	p.settleOrLog(h.Work)
	if held := h.Control.Pauses(); len(held) > 0 {
		h.Log.Info("pauses still hold", "count", len(held), "first", held[0].Destination, "help", "list them with hikyakuc status, and end each with hikyakuc resume")
	}
	h.OnClose(p.settleOrLog)
	go func() {
		for ticks := time.Tick(pausePeriod); ; {
			select {
			case <-ticks:
				p.settleOrLog(h.Ending)
			case <-h.Ending.Done():
				return
			}
		}
	}()
	return p, nil
}

func (p *pauses) path() string { return filepath.Join(p.host.BufferPath, "pauses.json") }

func (p *pauses) apply(changes pauseSet) {
	for pause, on := range changes {
		_ = p.host.Control.Pause(pause, on) // its destination may have left the spec
	}
}

func (p *pauses) settleOrLog(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.settle(ctx); err != nil && ctx.Err() == nil {
		p.faults.Log("error", err)
	}
}

// settle stores what has changed here, and takes over what other replicas have changed. It needs the lock.
func (p *pauses) settle(ctx context.Context) error { return errors.Join(p.share(ctx), p.file()) }

func (p *pauses) share(ctx context.Context) error {
	store := p.host.PauseStore
	if store == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	own := setOf(p.host.Control.Pauses())
	for pause, on := range own.changesFrom(p.shared) {
		if err := store.SetPause(ctx, pause, on); err != nil {
			return err
		}
		p.shared.put(pause, on)
	}
	stored, err := store.Pauses(ctx)
	if err != nil {
		return err
	}
	for pause, on := range setOf(stored).changesFrom(own) {
		if p.host.Control.Pause(pause, on) != nil { // another release of the spec has that destination
			continue
		}
		p.shared.put(pause, on)
	}
	return nil
}

func (p *pauses) file() error {
	all := p.host.Control.Pauses()
	unshared := slices.DeleteFunc(slices.Clone(all), func(pause host.Pause) bool { return p.shared[pause] })
	if p.host.BufferPath == "" || maps.Equal(setOf(all), p.filed) && maps.Equal(setOf(unshared), p.filedUnshared) {
		return nil
	}
	text, _ := json.Marshal(pauseFile{pausesVersion, all, unshared}) // it has only text
	if err := durable.Replace(p.path(), p.path()+".partial", text, 0o600); err != nil {
		return err
	}
	p.filed, p.filedUnshared = setOf(all), setOf(unshared)
	return nil
}
