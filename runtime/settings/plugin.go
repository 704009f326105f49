package settings

// Plugin adds types of source and destination, and if it is a package, of store. Set command or package.
type Plugin struct {
	// The name that logs know it by.
	Name string `key:"name,required,fixed" is:"name"`
	// A program that the relay starts: a path from its working directory, or a name on PATH.
	Command string `key:"command" is:"file"`
	// That program's arguments.
	Args []string `key:"args"`
	// The program's environment variables. It inherits only a few of the relay's, such as PATH and HOME.
	Env Map[string] `key:"env"`
	// Its SHA-256 in hex, checked at every launch.
	SHA256 string `key:"sha256" is:"credential"`
	// A Go package that is compiled into the relay: an import path with @version, or a folder, as in ./plugin.
	Package string `key:"package,fixed,wired"`
}

// Plugged is a type that a plugin adds.
type Plugged struct {
	// Its settings, which the plugin checks when the relay starts.
	Options JSON `key:"options"`
}

// PluggedSource is a type of source that a plugin adds.
type PluggedSource struct {
	Plugged
	// How to start it again when it fails.
	Reconnect Reconnect `key:"reconnect"`
}

func (Plugged) driver() {}
