package model

import (
	"path"
	"strconv"
	"strings"
)

// NodeFile is a file that agents keep on nodes.
type NodeFile struct {
	Meta
	Path string `json:"path"`
	// Scope is the ID of a node or a profile of either kind, or zero for all nodes.
	Scope ID `json:"scope,omitempty"`
	// Sealed is its content, which is a template unless it is Verbatim.
	Sealed   []byte `json:"sealed"`
	Size     int    `json:"size"`
	Verbatim bool   `json:"verbatim,omitempty"`
	// Clustered templates name other nodes, and so change when those do.
	Clustered bool   `json:"clustered,omitempty"`
	Mode      uint32 `json:"mode"`
	// ModeGiven means that the Mode does not follow the content.
	ModeGiven bool   `json:"modeGiven,omitempty"`
	Owner     string `json:"fileOwner,omitempty"`
	Group     string `json:"group,omitempty"`
	// OnChange is run on a node whose copy has changed.
	OnChange string `json:"onChange,omitempty"`
}

// Secret is a value for templates and Hiera.
type Secret struct {
	Meta
	Name string `json:"name"`
	// Profile is the software profile whose nodes get it, or zero for all.
	Profile ID     `json:"profile,omitempty"`
	Sealed  []byte `json:"sealed"`
}

// ParseNodePath reads where a file goes on a node.
func ParseNodePath(text string) (string, error) {
	if !path.IsAbs(text) || strings.HasSuffix(text, "/") || path.Clean(text) == "/" || len(text) > 1024 || Printable(text) != text {
		return "", Errorf(InvalidArgument, "%.80q is not a file's path on a node; write it from / to the file's own name", text)
	}
	return path.Clean(text), nil
}

// ParseMode reads a file's mode.
func ParseMode(text string) (uint32, error) {
	mode, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, Errorf(InvalidArgument, "%q is not a mode; give --mode in octal, such as 644", text)
	}
	return uint32(mode), nil
}

// ParseOwner reads USER, USER:GROUP or :GROUP. An empty one is root's.
func ParseOwner(text string) (user, group string, err error) {
	user, group, _ = strings.Cut(text, ":")
	for _, name := range []string{user, group} {
		if name != "" && (!Word(strings.TrimPrefix(name, "_"), "_.-") || len(name) > 64) {
			return "", "", Errorf(InvalidArgument, "%q is not an owner; give --owner as USER or USER:GROUP, by name or number", text)
		}
	}
	return user, group, nil
}
