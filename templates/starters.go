package templates

import "embed"

//go:embed starters
var starters embed.FS

// Starters returns the names of the specs that `hikyakuc init` can start from.
func Starters() (names []string) {
	entries, _ := starters.ReadDir("starters") // it is embedded
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// Starter returns the files of a starter by name, or none if there is no such starter.
func Starter(name string) map[string][]byte {
	files, dir := map[string][]byte{}, "starters/"+name
	entries, _ := starters.ReadDir(dir)
	for _, e := range entries {
		files[e.Name()], _ = starters.ReadFile(dir + "/" + e.Name())
	}
	return files
}
