package dlq

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

// A Selection is some of the letters in a file.
type Selection struct {
	Path string
	// Since and IDs, if set, narrow it.
	Since time.Time
	IDs   []string
}

// Each calls fn with the letters in order, and stops at its first error. It
// reads only what the file held when it began, since a replay may append to it.
// Bad lines and ids that are not there are reported on stderr, and end in [cli.ExitNo].
func (s Selection) Each(fn func(Letter) error) error {
	file, err := s.open()
	if err != nil {
		return cli.WithStatus(cli.ExitInfrastructure, err)
	}
	defer file.Close()
	var verdict error
	complain := func(format string, args ...any) {
		fmt.Fprintln(os.Stderr, cli.Text(fmt.Sprintf(format, args...), ""))
		verdict = &cli.Error{Status: cli.ExitNo}
	}
	unseen := slices.Clone(s.IDs)
	for letter, err := range Read(file) {
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return cli.WithStatus(cli.ExitInfrastructure, err)
		} else if err != nil {
			complain("%s:%d: %v", s.Path, letter.Line, err)
			continue
		}
		id := letter.Message.ID()
		if letter.At.Before(s.Since) || len(s.IDs) > 0 && !slices.Contains(s.IDs, id) {
			continue
		}
		unseen = slices.DeleteFunc(unseen, func(other string) bool { return other == id })
		if err := fn(letter); err != nil {
			return err
		}
	}
	for _, id := range unseen {
		complain("%s: found no dead letter with the id %q", s.Path, id)
	}
	return verdict
}

func (s Selection) open() (io.ReadCloser, error) {
	file, err := os.Open(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(os.Stderr, "%s does not exist, so it holds no dead letters\n", s.Path)
		return io.NopCloser(strings.NewReader("")), nil
	} else if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return struct {
			io.Reader
			io.Closer
		}{io.LimitReader(file, info.Size()), file}, nil
	}
	return file, nil
}

// Distinct is [Selection.Each] without the copies that failed replays have appended.
func (s Selection) Distinct(fn func(Letter) error) error {
	seen := map[[sha256.Size]byte]bool{}
	return s.Each(func(letter Letter) error {
		m := letter.Message
		same := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%d", m.ID(), m.Source, letter.Route, letter.Destination, m.ReceivedAt.UnixNano()))
		if seen[same] {
			return nil
		}
		seen[same] = true
		return fn(letter)
	})
}

// Replay gives each letter to send, once however often it has failed, and prints the results. It ends in [cli.ExitNo]
// unless all were delivered. An error of send stops it.
func (s Selection) Replay(colors cli.Palette, asJSON bool, send func(Letter) (Result, error)) error {
	var tried, delivered int
	err := s.Distinct(func(letter Letter) error {
		r, err := send(letter)
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s:%d: the replay stopped here\n", s.Path, letter.Line)
			return err
		}
		paint := colors.Bad
		tried++
		if r.Status == "delivered" {
			paint, delivered = colors.Good, delivered+1
		}
		r.Line = letter.Line
		if asJSON {
			return cli.WithStatus(cli.ExitInfrastructure, json.NewEncoder(os.Stdout).Encode(r))
		}
		_, err = fmt.Println(strings.TrimSpace(cli.Line(r.ID) + "  " + paint(r.Status) + "  " + cli.Line(r.Error)))
		return cli.WithStatus(cli.ExitInfrastructure, err)
	})
	fmt.Fprintf(os.Stderr, "delivered %d of %d\n", delivered, tried)
	if err == nil && delivered < tried {
		return &cli.Error{Status: cli.ExitNo}
	}
	return err
}
