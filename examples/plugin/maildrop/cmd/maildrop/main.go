// Command maildrop is the example plugin as a program.
package main

import (
	"example.com/maildrop"

	"github.com/hikyakuc/hikyakuc/runtime/plugin/serve"
)

func main() { serve.Main(maildrop.Plugin()) }
