//go:build lab

package aws

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
)

// element is any part of an answer.
type element struct {
	XMLName  xml.Name
	Text     string     `xml:",chardata"`
	Children []*element `xml:",any"`
}

func parse(body []byte) (*element, error) {
	root := &element{}
	return root, xml.Unmarshal(body, root)
}

func leaf(name, text string) *element { return &element{XMLName: xml.Name{Local: name}, Text: text} }

func branch(name string, children ...*element) *element {
	return &element{XMLName: xml.Name{Local: name}, Children: children}
}

// all follows a path such as "volumeSet/item".
func (e *element) all(path string) (found []*element) {
	name, rest, deeper := strings.Cut(path, "/")
	for _, child := range e.Children {
		if child.XMLName.Local == name && deeper {
			found = append(found, child.all(rest)...)
		} else if child.XMLName.Local == name {
			found = append(found, child)
		}
	}
	return found
}

// text is that of the first element on a path, if there is one.
func (e *element) text(path string) string {
	if found := e.all(path); len(found) > 0 {
		return found[0].Text
	}
	return ""
}

// with returns a copy that has child in the place of any of its name.
func (e *element) with(child *element) *element {
	others := slices.DeleteFunc(slices.Clone(e.Children), func(old *element) bool { return old.XMLName.Local == child.XMLName.Local })
	return branch(e.XMLName.Local, append(others, child)...)
}

func (e *element) write(out *bytes.Buffer) {
	out.WriteString("<" + e.XMLName.Local + ">")
	if len(e.Children) == 0 {
		_ = xml.EscapeText(out, []byte(e.Text))
	}
	for _, child := range e.Children {
		child.write(out)
	}
	out.WriteString("</" + e.XMLName.Local + ">")
}
