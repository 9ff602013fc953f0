package api

import "cluster/tortuga/store/model"

// Scope is one node, the nodes of one profile, or if it is empty all nodes.
type Scope struct {
	HardwareProfile string `json:"hardwareProfile,omitempty"`
	Node            string `json:"node,omitempty"`
	SoftwareProfile string `json:"softwareProfile,omitempty"`
}

func (s Scope) String() string {
	switch {
	case s.Node != "":
		return "node " + s.Node
	case s.SoftwareProfile != "":
		return "software profile " + s.SoftwareProfile
	case s.HardwareProfile != "":
		return "hardware profile " + s.HardwareProfile
	}
	return "all nodes"
}

// NodeFile is a file that agents keep on nodes, without its content.
type NodeFile struct {
	Scope
	ID       model.ID `json:"id"`
	Mode     string   `json:"mode"`
	OnChange string   `json:"onChange,omitempty"`
	Owner    string   `json:"owner"`
	Path     string   `json:"path"`
	Revision uint64   `json:"revision"`
	Size     int      `json:"size"`
	Verbatim bool     `json:"verbatim"`
}

// NodeFileChoice names one.
type NodeFileChoice struct {
	Scope
	Path string `json:"path"`
}

// MaxNodeFile is the largest of them, and of a secret.
const MaxNodeFile = 1 << 20

// NodeFileChange adds one, or sets the fields that are present.
type NodeFileChange struct {
	NodeFileChoice
	Content  *[]byte `json:"content,omitempty" jsonschema:"in base64; needed for a new file"`
	Mode     *string `json:"mode,omitempty" jsonschema:"in octal; if it is never given or is empty, 644, or 600 if it uses secrets or is not text"`
	OnChange *string `json:"onChange,omitempty" jsonschema:"a command for a node whose copy has changed"`
	Owner    *string `json:"owner,omitempty" jsonschema:"USER[:GROUP]"`
	Verbatim *bool   `json:"verbatim,omitempty" jsonschema:"the content is no template"`
}

// Audited leaves out the content.
func (c NodeFileChange) Audited() any {
	c.Content = nil
	return c
}

// Preview asks for the files as a node gets them.
type Preview struct {
	Node   string `json:"node"`
	Path   string `json:"path,omitempty" jsonschema:"only this one"`
	Reveal bool   `json:"reveal,omitempty" jsonschema:"with the secrets' values"`
}

// Secret is a value for templates and Hiera, without the value.
type Secret struct {
	ID              model.ID `json:"id"`
	Name            string   `json:"name"`
	Revision        uint64   `json:"revision"`
	SoftwareProfile string   `json:"softwareProfile,omitempty" jsonschema:"whose nodes get it; all do if it is empty"`
}

// SecretChoice names one.
type SecretChoice struct {
	Name            string `json:"name"`
	SoftwareProfile string `json:"softwareProfile,omitempty"`
}

// SecretChange sets one.
type SecretChange struct {
	SecretChoice
	Value string `json:"value"`
}

// Audited hides the value.
func (c SecretChange) Audited() any {
	c.Value = Redacted
	return c
}
