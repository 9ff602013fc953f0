package api

import "cluster/tortuga/store/model"

// TagFilter keeps records that have any of the tags.
type TagFilter struct {
	Tags []string `json:"tag,omitempty" jsonschema:"KEY or KEY=VALUE; any of several"`
}

// TagKinds chooses what to list the tags of. None is all.
type TagKinds struct {
	HardwareProfiles bool `json:"hardwareProfiles,omitempty"`
	Nodes            bool `json:"nodes,omitempty"`
	SoftwareProfiles bool `json:"softwareProfiles,omitempty"`
}

// TagUse is one value of one key, and what carries it.
type TagUse struct {
	HardwareProfiles []string `json:"hardwareProfiles,omitempty"`
	Key              string   `json:"key"`
	Nodes            []string `json:"nodes,omitempty"`
	SoftwareProfiles []string `json:"softwareProfiles,omitempty"`
	Value            string   `json:"value"`
}

// TagChange sets and removes tags of everything that it names.
type TagChange struct {
	HardwareProfiles []string   `json:"hardwareProfiles,omitempty"`
	Remove           []string   `json:"remove,omitempty"`
	Set              model.Tags `json:"set,omitempty"`
	SoftwareProfiles []string   `json:"softwareProfiles,omitempty"`
	Spec             string     `json:"spec,omitempty" jsonschema:"a nodespec"`
}

// TagKeys names tags.
type TagKeys struct {
	Keys []string `json:"key"`
}
