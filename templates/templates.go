// Package templates holds the files that hikyakuc fills in.
package templates

import "embed"

// Report has the pages of explain.
//
//go:embed report
var Report embed.FS

// Deploy has a file for each format of deploy.
//
//go:embed deploy
var Deploy embed.FS
