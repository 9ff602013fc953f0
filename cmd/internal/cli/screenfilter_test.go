package cli

import (
	"regexp"
	"testing"
	"unicode"
	"unicode/utf8"
)

func filtered(printed string) string {
	var filter screenFilter
	var shown []byte
	for _, b := range []byte(printed) { // as a serial line may split it
		shown = append(shown, filter.pass([]byte{b})...)
	}
	return string(shown)
}

var screenCases = map[string]string{
	"\x1b[2J\x1b[1;1H\x1b[1;37;44mSétup\x1b[0m\r\n\x1b[?25l": "\x1b[2J\x1b[1;1H\x1b[1;37;44mSétup\x1b[0m\r\n\x1b[?25l",
	"a\x1b]52;c;cm0gLXJmIH4K\ab\x1b]0;title\x1b\\c":          "abc",
	"a\x1b[6n\x1b[c\x1b[21t\x1bZ\x05\x1bP$qm\x1b\\b":         "ab",
	"a\x1b[?1049h\x1b[?1000h\x1b[3J\x1b[03J\x1bc\x1b(0\x0eb": "ab",
	"\x1b[>4;2m\x1b[5i\x1b[\x1b[8;1;1tb":                     "b",
	"a\x9b6n\u009b6n\xc3":                                    "a\ufffd6n 6n",
	"noise \x1bPthat never ends\nlogin:":                     "noise login:",
}

func TestAConsoleOnlyDraws(t *testing.T) {
	for printed, want := range screenCases {
		if got := filtered(printed); got != want {
			t.Errorf("%q is shown as %q, want %q", printed, got, want)
		}
	}
}

func FuzzAConsoleOnlyDraws(f *testing.F) {
	for printed := range screenCases {
		f.Add(printed)
	}
	drawing := regexp.MustCompile(`\x1b(\[[0-9;]*[@A-HJ-MPXdfmr]|\[\?25[hl]|[78DEM])|[\x08\t\r\n]`)
	f.Fuzz(func(t *testing.T, printed string) {
		shown := filtered(printed)
		for _, r := range drawing.ReplaceAllString(shown, "") {
			if unicode.IsControl(r) || !utf8.ValidString(shown) {
				t.Fatalf("%q is shown as %q", printed, shown)
			}
		}
	})
}
