// Package generate shows a relay that is kept as checked-in Go, in the folder relay.
package generate

//go:generate hikyakuc generate hikyaku.yaml -o relay
