package model

import (
	"strings"
	"time"
)

// RequestKind is what a request asks for.
type RequestKind string

// The kinds.
const (
	AddRequest    RequestKind = "ADD"
	OSKitRequest  RequestKind = "OS-KIT"
	UpdateRequest RequestKind = "UPDATE"
)

// RequestState is how far a request has come.
type RequestState string

// The states.
const (
	Pending       RequestState = "pending"
	Done          RequestState = "done"
	RequestFailed RequestState = "error"
)

// Request is stored work that outlives the command that asked for it.
type Request struct {
	Meta
	UUID    string       `json:"uuid"`
	Kind    RequestKind  `json:"kind"`
	State   RequestState `json:"state"`
	Created time.Time    `json:"created"`
	Error   *Error       `json:"error,omitempty"`

	// An add asks for Count nodes with a pair of profiles. Its discovery ends at Deadline.
	Count           int       `json:"count,omitempty"`
	HardwareProfile ID        `json:"hardwareProfile,omitempty"`
	SoftwareProfile ID        `json:"softwareProfile,omitempty"`
	Deadline        time.Time `json:"deadline,omitzero"`

	// An update has Count nodes run Puppet, with these Outcomes so far.
	Outcomes map[PuppetOutcome]int `json:"outcomes,omitempty"`

	// An OS kit request turns Import into OSKit.
	Import *Import `json:"import,omitempty"`
	OSKit  ID      `json:"osKit,omitempty"`
	// Interruptions counts the times that the engine ended while it ran.
	Interruptions int `json:"interruptions,omitempty"`
}

// Import says where an OS kit comes from.
type Import struct {
	// Media are absolute paths on the installer, or URLs.
	Media    []string `json:"media"`
	Name     string   `json:"name,omitempty"`
	Symlinks bool     `json:"symlinks,omitempty"`
	Mirror   bool     `json:"mirror,omitempty"`
	Force    bool     `json:"force,omitempty"`
}

// Finished returns a copy of r that ended with err, which may be nil.
func (r *Request) Finished(err error) *Request {
	next := *r
	// Media URLs may be signed, so they are kept no longer than needed.
	next.State, next.Import = Done, nil
	if err != nil {
		next.State, next.Error = RequestFailed, AsError(err)
	}
	return &next
}

// SplitMedia reads a comma list of media.
func SplitMedia(text string) (media []string) {
	for location := range strings.SplitSeq(text, ",") {
		if location = strings.TrimSpace(location); location != "" {
			media = append(media, location)
		}
	}
	return media
}
