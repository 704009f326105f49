package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// smallVolume returns a folder with room for 2 MiB.
func smallVolume(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Skip("cannot mount a tmpfs: ", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }) // it ends with the test either way
	return dir
}

func TestFullVolumeRecoversByItself(t *testing.T) {
	d := newDiskRelay(t, nil)
	d.env["BUFFER"] = filepath.Join(smallVolume(t), "buffer.db")
	d.start().held.Script(rig.Reply{Code: 503})
	body, accepted := strings.Repeat("x", 1000), 0
	for rig.Post(t, d.url+"/held", body).Code == 202 {
		accepted++
	}
	before := len(d.held.Requests())
	d.held.Script(rig.Reply{})
	d.held.Await(before + accepted)
	for began := time.Now(); rig.Post(t, d.url+"/a", body).Code != 202; time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > 10*time.Second {
			t.Fatal("the space has not come back")
		}
	}
	d.a.Await(1)
}

func TestAFullJournalStopsNoDeliveryAndLosesNoLetter(t *testing.T) {
	t.Parallel()
	volume := smallVolume(t)
	filler := filepath.Join(volume, "filler")
	outlastJournalFault(t, filepath.Join(volume, "journal.db"), func() {
		if err := os.WriteFile(filler, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the volume is not full: %v", err)
		}
	}, func() { testkit.Must(t, os.Remove(filler)) })
}

func TestSoakKillsOnAFullVolume(t *testing.T) {
	s := newSoaker(t, rig.Env{"TIMEOUT": "300ms"})
	volume := smallVolume(t)
	testkit.Must(t, os.WriteFile(filepath.Join(volume, "filler"), make([]byte, 1700<<10), 0o600))
	s.env["BUFFER"] = filepath.Join(volume, "buffer.db")
	s.kill(sized(6, 200), true)
}
