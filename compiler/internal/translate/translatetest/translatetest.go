// Package translatetest compiles many translated expressions into one program
// and runs messages through them.
package translatetest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/hikyakuc/hikyakuc/compiler/internal/translate"
	"github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

// DriverPackage holds what the functions of a program may call.
const DriverPackage = "github.com/hikyakuc/hikyakuc/compiler/internal/translate/translatetest/driver"

// An Answer is what an expression made of a message. A condition's Output is
// "true" or "false".
type Answer = driver.Answer

// A Program collects expressions and the messages to try on each. The zero Program is empty.
type Program struct {
	// Values gives references their values, by name.
	Values map[string]string

	unit    translate.Unit
	decls   []jen.Code
	entries []jen.Code
	trials  bytes.Buffer
}

// Request returns a request for text that belongs to this program.
func (p *Program) Request(text string) translate.Request {
	return translate.Request{Func: p.unit.Claim("expression"), Text: text, Unit: &p.unit}
}

// Add includes the result of a request, and queues one trial for each message.
func (p *Program) Add(req translate.Request, result translate.Result, messages ...*message.Message) {
	fn := jen.Id(req.Func)
	if len(result.Refs) > 0 {
		fn.CallFunc(func(g *jen.Group) {
			for _, ref := range result.Refs {
				g.Lit(p.Values[ref.Name])
			}
		})
	}
	for _, m := range messages {
		wire, _ := message.AppendWire(nil, m)
		line, _ := json.Marshal(driver.Trial{Func: len(p.entries), Wire: wire})
		p.trials.Write(append(line, '\n'))
	}
	p.decls = append(append(p.decls, result.Func), result.Decls...)
	p.entries = append(p.entries, jen.Qual(DriverPackage, "Adapt").Call(fn))
}

// Run vets, builds and runs the program, and returns the answers in the order of the trials.
func (p *Program) Run(t testing.TB) []Answer {
	t.Helper()
	f := jen.NewFile("main")
	p.unit.Declare(f)
	for _, decl := range p.decls {
		f.Add(decl)
	}
	f.Func().Id("main").Params().Block(jen.Qual(DriverPackage, "Serve").Call(
		jen.Index().Qual(translate.MessagePackage, "Render").Add(translate.Lines(p.entries...))))

	dir := t.TempDir()
	source := filepath.Join(dir, "main.go")
	binary := filepath.Join(dir, "trials")
	overlay := filepath.Join(dir, "overlay.json")
	if err := f.Save(source); err != nil {
		t.Fatal(err)
	}
	// The program appears below the test's own package, where it may import the driver.
	here, _ := filepath.Abs("trials.go")
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {here: source}})
	if err := os.WriteFile(overlay, replace, 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, exec.Command("go", "vet", "-overlay", overlay, "trials.go"))
	run(t, exec.Command("go", "build", "-overlay", overlay, "-o", binary, "trials.go"))
	program := exec.Command(binary)
	program.Stdin = bytes.NewReader(p.trials.Bytes())

	var answers []Answer
	for dec := json.NewDecoder(bufio.NewReader(run(t, program))); dec.More(); {
		var a Answer
		if err := dec.Decode(&a); err != nil {
			t.Fatal(err)
		}
		answers = append(answers, a)
	}
	return answers
}

func run(t testing.TB, cmd *exec.Cmd) *bytes.Buffer {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %v\n%.8000s", cmd.Args[:min(2, len(cmd.Args))], err, &stderr)
	}
	return &stdout
}

// Suite returns the lines of one of the outside suites, which lie in the folder
// that HIKYAKUC_SUITES names. Without that variable it skips the test.
func Suite(t testing.TB, name string) [][]byte {
	t.Helper()
	dir := os.Getenv("HIKYAKUC_SUITES")
	if dir == "" {
		t.Skip("set HIKYAKUC_SUITES to a folder that holds " + name)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(data), []byte("\n"))
}
