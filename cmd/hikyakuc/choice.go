package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hikyakuc/hikyakuc/internal/scalar"
)

// A choice is a flag with a few values, of which the first is the default.
type choice struct {
	options []string
	chosen  string
}

func (c *choice) addTo(cmd *cobra.Command, name string) {
	cmd.Flags().Var(c, name, "one of "+strings.Join(c.options, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.options, cobra.ShellCompDirectiveNoFileComp)))
}

func (c *choice) Type() string   { return "NAME" }
func (c *choice) String() string { return cmp.Or(c.chosen, c.options[0]) }

func (c *choice) Set(text string) error {
	err := scalar.OneOf(text, c.options)
	if err == nil {
		c.chosen = text
	}
	return err
}
