package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/durable"
	"github.com/hikyakuc/hikyakuc/internal/segment"
)

const (
	version = 1
	// A save is followed by a pause of saveShare times its length, within these bounds.
	saveShare    = 50
	minSavePause = 200 * time.Millisecond
	maxSavePause = 5 * time.Second
)

// A state is what a positions file holds, as JSON.
type state struct {
	Version int `json:"version"`
	// Began is the time of the very first start. A rotated file that is older is not read.
	Began int64 `json:"began"`
	// Generation counts the files that have appeared since, and keeps their ids apart.
	Generation int     `json:"generation"`
	Files      []*file `json:"files"`
}

// positions is the file that keeps a state. The lock of its source guards it.
type positions struct {
	path    string // absolute
	lock    *os.File
	isNew   bool
	changed bool
	stop    context.CancelFunc // nil until there is a state to save
}

// openPositions claims the file at path, and reads it into s if it exists.
func openPositions(path string, s *state) (p *positions, err error) {
	p = new(positions)
	if p.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(p.path), 0o755); err != nil {
		return nil, err
	}
	if p.lock, err = segment.Lock(p.path + ".lock"); err != nil {
		return nil, fmt.Errorf("cannot claim %s, which must be writable and this source's alone: %w", path, err)
	}
	if err = p.load(s); err == nil {
		err = p.probe()
	}
	if err != nil {
		p.lock.Close()
		return nil, err
	}
	return p, nil
}

func (p *positions) load(s *state) error {
	text, err := os.ReadFile(p.path)
	if p.isNew = errors.Is(err, os.ErrNotExist) || err == nil && len(text) == 0; p.isNew {
		return nil
	} else if err != nil {
		return err
	}
	*s = state{}
	err = json.Unmarshal(text, s)
	if s.Version > version {
		return fmt.Errorf("%s has version %d, which only a later release can read", p.path, s.Version)
	}
	if err != nil || s.Version != version || slices.ContainsFunc(s.Files, isDamaged) {
		return fmt.Errorf("%s is damaged, or holds something else; without it, every file is read again", p.path)
	}
	for _, f := range s.Files {
		f.restore()
	}
	return nil
}

func isDamaged(f *file) bool {
	isWrong := func(s sample) bool { return s.At < 0 || s.Length < 0 || s.Length > sampleBytes }
	return f == nil || f.Finished.Offset < 0 || isWrong(f.First) || isWrong(f.Head) || isWrong(f.Tail)
}

// probe finds out whether the folder takes the file that each save begins with.
func (p *positions) probe() error {
	if err := os.WriteFile(p.path+".new", nil, 0o600); err != nil {
		return err
	}
	return os.Remove(p.path + ".new")
}

// owns reports whether a pattern has come across one of the files of p, which may be nil.
func (p *positions) owns(name string) bool {
	if p == nil || !strings.HasPrefix(filepath.Base(name), filepath.Base(p.path)) {
		return false
	}
	name, _ = filepath.Abs(name) // it has worked for p.path
	return name == p.path || name == p.path+".new" || name == p.path+".lock"
}

// write replaces the file, so that a crash leaves the old one or the new.
func (p *positions) write(s *state) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return durable.Replace(p.path, p.path+".new", append(text, '\n'), 0o600)
}

// keepSaving saves what is finished until the relay closes, which may be long after the last read.
func (p *positions) keepSaving(s *source) {
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	failures := s.host.Warnings("positions cannot be saved, so a restart would repeat lines",
		"free space, or correct the permissions of the folder for positions", time.Minute)
	go func() {
		for pause := minSavePause; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			s.mu.Lock()
			began := time.Now()
			s.advance()
			if p.changed && ctx.Err() == nil {
				if err := s.save(); err != nil {
					failures.Log("error", err)
				}
			}
			pause = min(max(saveShare*time.Since(began), minSavePause), maxSavePause)
			s.mu.Unlock()
		}
	}()
}

// advance takes in the acks that have come.
func (s *source) advance() {
	for _, f := range s.state.Files {
		if len(f.unfinished) > 0 && f.advance() {
			s.positions.changed = true
		}
		if f.ended && !f.Exhausted && len(f.unfinished) == 0 {
			f.Exhausted, s.positions.changed = true, true
		}
	}
}

func (s *source) save() error {
	if err := s.positions.write(&s.state); err != nil {
		return fmt.Errorf("positions: %w", err)
	}
	s.positions.changed = false
	return nil
}

// close saves the positions for the last time, when every message has its outcome.
func (s *source) close(context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.positions.lock.Close()
	if s.positions.stop == nil {
		return
	}
	s.positions.stop()
	s.advance()
	if err := s.save(); err != nil {
		s.host.Fail(fmt.Errorf("source %q: %w", s.host.Name, err))
	}
	for _, f := range s.state.Files {
		if f.failed.Load() && s.host.Stopping.Err() == nil {
			s.in.Reject("failed", true, f.explain(errors.New("a message was neither delivered nor dead-lettered; the next run begins with it")))
		}
	}
}
