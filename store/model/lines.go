package model

import "strings"

// UnixLines ends each line with \n, whatever it ended with.
func UnixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}
