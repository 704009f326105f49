package workbench

import (
	"encoding/xml"
	"fmt"
	"os"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/cli"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for each test file.
func writeJUnit(path string, all testResults) error {
	var suites []junitSuite
	for _, r := range all.Results {
		if len(suites) == 0 || suites[len(suites)-1].Name != r.File {
			suites = append(suites, junitSuite{Name: r.File})
		}
		s, c := &suites[len(suites)-1], junitCase{Name: r.Name, Class: r.File, Seconds: fmt.Sprintf("%.3f", r.Duration.Seconds())}
		s.Tests++
		if !r.Passed {
			s.Failures++
			c.Failure = &junitFailure{cli.Line(r.Failures[0]), strings.Join(r.Failures, "\n")}
		}
		s.Cases = append(s.Cases, c)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Suites   []junitSuite `xml:"testsuite"`
	}{Tests: all.Tests, Failures: all.Failed, Suites: suites}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o644)
}
