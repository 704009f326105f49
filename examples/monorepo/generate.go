// Package shop is a team's repository of relays. The Go of each is in the folder relay beside its spec.
package shop

//go:generate go tool hikyakuc generate ./...
