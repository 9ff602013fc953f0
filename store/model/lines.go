package model

import "strings"

// UnixLines ends each line with \n, whatever it ended with.
func UnixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

const (
	blockStart = "# Tortuga rewrites the lines from here\n"
	blockEnd   = "# to here.\n"
)

// WithBlock replaces the marked lines of a file's text, and keeps all others. They come
// first, because the first match in /etc/hosts wins.
func WithBlock(text string, lines []string) string {
	if before, marked, found := strings.Cut(text, blockStart); found {
		if _, after, closed := strings.Cut(marked, blockEnd); closed {
			text = before + after
		}
	}
	return blockStart + strings.Join(lines, "\n") + "\n" + blockEnd + text
}

// AuthorizedKeys are the lines of such a file that hold keys.
func AuthorizedKeys(text string) (keys []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			keys = append(keys, line)
		}
	}
	return keys
}
