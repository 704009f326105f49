package workbench

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hikyakuc/hikyakuc/runtime/internal/model"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const recordingVersion = 1

// A recording holds what models answered. Its file has a line for each question, in
// an order that suits version control, and no text of a message.
type recording struct {
	mu      sync.Mutex
	replies map[string]recordedReply
	missed  int // questions that a replay had no answer to
}

// A recordedReply is a model's last reply to one question.
type recordedReply struct {
	Version int `json:"v"`
	// Question is a hash of the model's name and all that it was sent.
	Question string        `json:"question"`
	Answer   *model.Answer `json:"answer,omitempty"`
	Error    string        `json:"error,omitempty"`
}

func newRecording() *recording { return &recording{replies: map[string]recordedReply{}} }

func loadRecording(path string) (*recording, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t := newRecording()
	for lines := json.NewDecoder(bytes.NewReader(value.TrimBOM(text))); lines.More(); {
		var next recordedReply
		if err := lines.Decode(&next); err != nil || next.Version != recordingVersion {
			return nil, fmt.Errorf("%s is not a file that this hikyakuc's --record writes", path)
		}
		t.replies[next.Question] = next
	}
	return t, nil
}

// canRecord finds out, before any model is paid, whether path would be a mistake to write.
func canRecord(path string) error {
	_, err := loadRecording(path)
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("--record: %w; name another file", err)
	}
	return nil
}

// allFailed reports whether there were questions, and none has an answer.
func (t *recording) allFailed() bool {
	for _, saved := range t.replies {
		if saved.Answer != nil {
			return false
		}
	}
	return len(t.replies) > 0
}

func (t *recording) save(path string) error {
	var text bytes.Buffer
	for _, question := range slices.Sorted(maps.Keys(t.replies)) {
		if err := json.NewEncoder(&text).Encode(t.replies[question]); err != nil {
			return err
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

func digest(m model.Model, q *model.Question) string {
	text, _ := json.Marshal(q) // it is all strings
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(m.Name()+"\n"), text...)))[:32]
}

func (t *recording) record(ctx context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
	answer, err := m.Ask(ctx, q)
	next := recordedReply{Version: recordingVersion, Question: digest(m, q), Answer: answer}
	if err != nil { // only its kind: the text may quote a URL with a secret in it
		next.Answer, next.Error = nil, string(model.Classify(err).Reason)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.replies[next.Question] = next
	return answer, err
}

// replay fails in a way that is not retried, since the recording would say the same again.
func (t *recording) replay(_ context.Context, m model.Model, q *model.Question) (*model.Answer, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	saved, ok := t.replies[digest(m, q)]
	if !ok {
		t.missed++
	}
	if saved.Answer == nil {
		return nil, &model.Error{Reason: model.Other, Err: errors.New("it failed when recorded: " + saved.Error)}
	}
	return saved.Answer, nil
}
