package api

import "cluster/tortuga/store/model"

// Image is a diskless node's root, to be fetched over plain HTTP and verified.
type Image struct {
	Manifest model.Manifest `json:"manifest"`
	URL      string         `json:"url"`
}
