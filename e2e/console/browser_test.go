package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

// A browser is one tab of Chromium, driven over the DevTools protocol.
type browser struct {
	t       *testing.T
	conn    *websocket.Conn
	session string
	lastID  int
	// requests has each URL that the tab asked for.
	requests []string
	// faults has its uncaught exceptions and its breaches of a content security policy.
	faults []string
}

// object is the parameters of a command.
type object = map[string]any

func openBrowser(t *testing.T) *browser {
	chromium := testkit.Need(t, "chromium", "chromium")
	profile, err := os.MkdirTemp("", "chromium")
	testkit.Must(t, err)
	cmd := exec.Command(chromium, "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars", "--user-data-dir="+profile, "--remote-debugging-port=0",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = cmd.Wait()
		_ = os.RemoveAll(profile) // a child may still be writing
	})
	var address []string
	testkit.Eventually(t, "Chromium listens", func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "DevToolsActivePort"))
		address = strings.Fields(string(text))
		return len(address) == 2
	})
	conn, _, err := websocket.Dial(t.Context(), "ws://127.0.0.1:"+address[0]+address[1], nil) //nolint:bodyclose // the library closes it
	testkit.Must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)

	b := &browser{t: t, conn: conn}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.call(domain+".enable", object{}, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil)
	b.resize(wide, "light")
	return b
}

// call runs a command, and notes the events that come before its result.
func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), rig.Patience)
	defer cancel()
	b.lastID++
	command := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	testkit.Must(b.t, wsjson.Write(ctx, b.conn, command))
	for {
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		testkit.Must(b.t, wsjson.Read(ctx, b.conn, &reply))
		if reply.ID != b.lastID {
			b.note(reply.Method, reply.Params)
			continue
		}
		if reply.Error != nil {
			b.t.Fatalf("%s: %s", method, reply.Error)
		}
		if result != nil {
			testkit.Must(b.t, json.Unmarshal(reply.Result, result))
		}
		return
	}
}

func (b *browser) note(event string, params json.RawMessage) {
	switch {
	case event == "Network.requestWillBeSent":
		var sent struct{ Request struct{ URL string } }
		testkit.Must(b.t, json.Unmarshal(params, &sent))
		b.requests = append(b.requests, sent.Request.URL)
	case event == "Runtime.exceptionThrown", event == "Log.entryAdded" && strings.Contains(string(params), `"source":"security"`):
		b.faults = append(b.faults, string(params))
	}
}

// eval returns the value of a script as text, or the exception that it threw.
func (b *browser) eval(script string) string {
	b.t.Helper()
	var reply struct {
		Result struct {
			Value       any
			Description string
		}
	}
	b.call("Runtime.evaluate", object{"expression": script, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.Result.Value == nil {
		return reply.Result.Description
	}
	return fmt.Sprint(reply.Result.Value)
}

// await waits until a script gives true.
func (b *browser) await(script string) {
	b.t.Helper()
	for end := time.Now().Add(rig.Patience); b.eval(script) != "true"; time.Sleep(25 * time.Millisecond) {
		if time.Now().After(end) {
			b.t.Fatalf("never true: %s\nThe page says:\n%s\nFaults: %s", script, b.eval("document.body.innerText"), b.faults)
		}
	}
}

func (b *browser) visit(url string) {
	b.t.Helper()
	b.call("Page.navigate", object{"url": url}, nil)
}

// sees waits until the page shows each text.
func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// press moves the focus to the first match of a selector that has a text, and presses Enter.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`{
		const found = [...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q) && e.ariaBusy !== "true");
		found?.focus();
		found === document.activeElement;
	}`, selector, text))
	b.enter("")
}

// enter types text and then Enter.
func (b *browser) enter(text string) {
	b.t.Helper()
	if text != "" {
		b.call("Input.insertText", object{"text": text}, nil)
	}
	b.key("Enter", "\r")
}

func (b *browser) key(name, text string) {
	b.t.Helper()
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": name, "text": text}, nil)
	b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": name}, nil)
}

// The widths of a laptop and of a phone.
const (
	wide   = 1200
	narrow = 375
)

func (b *browser) resize(width int, scheme string) {
	b.t.Helper()
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// look checks that the view has made no element of a message's text, and fits a phone.
// If HIKYAKUC_SCREENSHOTS names a folder, it saves the view there, wide and narrow.
func (b *browser) look(name string) {
	b.t.Helper()
	if b.eval(`document.querySelector("#injected, main img, main script") === null && !window.injected`) != "true" {
		b.t.Errorf("%s: a message's text became markup", name)
	}
	b.resize(narrow, "dark")
	if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
		b.t.Errorf("%s is wider than a phone", name)
	}
	b.screenshot(name + "-narrow")
	b.resize(wide, "light")
	b.screenshot(name)
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	folder := os.Getenv("HIKYAKUC_SCREENSHOTS")
	if folder == "" {
		return
	}
	var shot struct{ Data []byte }
	b.call("Page.captureScreenshot", object{"captureBeyondViewport": true}, &shot)
	testkit.Must(b.t, os.WriteFile(filepath.Join(folder, name+".png"), shot.Data, 0o600))
}
