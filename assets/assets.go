// Package assets embeds the files that Tortuga ships inside its programs.
package assets

import _ "embed" // for the directives below

// KickstartTemplate is the stock answer file of the Red Hat family, in Jinja2.
//
//go:embed templates/kickstart.tmpl
var KickstartTemplate string

// PreseedTemplate is the stock answer file of Debian, in Jinja2.
//
//go:embed templates/preseed.tmpl
var PreseedTemplate string
