package diag

import (
	"fmt"
	"strings"
)

// Nearest returns the candidate that word is most likely a misspelling of.
func Nearest(word string, candidates []string) (string, bool) {
	const longest = 100
	if len(word) > longest {
		return "", false
	}
	best, fewest := "", max(1, len(word)/3)+1
	for _, c := range candidates {
		if d := distance(fold(word), fold(c)); d < fewest && c != word {
			best, fewest = c, d
		}
	}
	return best, best != ""
}

// DidYouMean returns help that offers the nearest candidate, or else lists
// them if they are few.
func DidYouMean(word string, candidates []string) string {
	if near, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(candidates) == 0 || len(candidates) > 12 {
		return ""
	}
	return "choose from " + strings.Join(candidates, ", ")
}

var separators = strings.NewReplacer("_", "", "-", "")

// fold erases the differences between naming conventions.
func fold(s string) string { return separators.Replace(strings.ToLower(s)) }

// distance counts the insertions, deletions, changes and swaps from a to b.
func distance(a, b string) int {
	older := make([]int, len(b)+1)
	above := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
