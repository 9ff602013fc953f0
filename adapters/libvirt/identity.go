package libvirt

import (
	"encoding/xml"
	"maps"
	"path"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"

	"cluster/tortuga/adapters/protocol"
	"cluster/tortuga/store/model"
)

// identity is what a machine's UUID and the names of its volumes derive from.
// An admin's clone has our metadata and volumes with names much like ours, but those no longer add up.
type identity struct{ installer, pool, attempt, name string }

func (p *platform) identity(attempt, name string) identity {
	return identity{p.installer, p.settings["pool"], attempt, name}
}

func digest(parts ...string) uuid.UUID {
	return uuid.NewSHA1(uuid.Nil, []byte(strings.Join(parts, "\x00")))
}

func (i identity) uuid() uuid.UUID { return digest(i.installer, i.pool, i.attempt, i.name) }

// The endings of a machine's volumes.
const (
	diskEnding = ".qcow2"
	seedEnding = ".iso"
)

// volumeName has the mark of the hypervisor that makes the volume, because others may share the pool.
func (i identity) volumeName(maker, ending string) string {
	check := digest(i.uuid().String(), maker).String()[:8]
	return strings.Join([]string{"tortuga", i.installer, i.attempt, i.name, maker, check}, "_") + ending
}

func (h *hypervisor) mark() string { return digest(h.place()).String()[:8] }

func (p *platform) parseVolumeName(name string) (owner identity, maker string, ours bool) {
	fields, ending := strings.Split(name, "_"), path.Ext(name)
	if len(fields) != 6 || ending != diskEnding && ending != seedEnding {
		return owner, "", false
	}
	owner, maker = p.identity(fields[2], fields[3]), fields[4]
	return owner, maker, name == owner.volumeName(maker, ending)
}

const namespace = "urn:tortuga:machine"

// metadata is our element in a domain's. Name outlasts a renaming of the domain.
type metadata struct {
	Name string `xml:"name,attr"`
	Tags []tag  `xml:"tag"`
}

type tag struct {
	Key   string `xml:"key,attr"`
	Value string `xml:"value,attr"`
}

func newMetadata(name, node string, tags model.Tags) metadata {
	m := metadata{Name: name, Tags: []tag{{protocol.NodeTag, node}}}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if key != protocol.NodeTag {
			m.Tags = append(m.Tags, tag{key, tags[key]})
		}
	}
	return m
}

func (m metadata) tags() model.Tags {
	tags := model.Tags{}
	for _, tag := range m.Tags {
		tags[tag.Key] = tag.Value
	}
	return tags
}

// metadata is empty for a domain that has none of ours.
func (h *hypervisor) metadata(domain virt.Domain) (m metadata, err error) {
	text, err := h.DomainGetMetadata(domain, int32(virt.DomainMetadataElement), virt.OptString{namespace}, virt.DomainAffectCurrent)
	if err != nil {
		return m, unless(err, virt.ErrNoDomainMetadata)
	}
	err = xml.Unmarshal([]byte(text), &m)
	return m, err
}
