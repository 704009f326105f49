// Command print writes the notices of what a package links, for a release.
//
//	print GOOS GOARCH PACKAGE
package main

import (
	"bytes"
	"log"
	"os"
	"os/exec"

	"github.com/hikyakuc/hikyakuc/internal/notices"
)

func main() {
	list := exec.Command("go", append(notices.ListArguments, os.Args[3])...)
	list.Env = append(os.Environ(), "GOOS="+os.Args[1], "GOARCH="+os.Args[2])
	list.Stderr = os.Stderr
	text, err := list.Output()
	if err == nil {
		text, err = notices.Of(bytes.NewReader(text), "")
	}
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal(err)
	}
}
