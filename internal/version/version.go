// Package version names this release. The compiler embeds the runtime, so one
// version stands for both.
package version

// Version is the release of the compiler, and of every relay that it builds.
const Version = "0.2.0"
