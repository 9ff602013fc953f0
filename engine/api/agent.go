package api

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/netip"
	"strings"
	"time"

	"cluster/tortuga/store/model"
)

// EngineName is the name in the engine's certificate that agents check, so
// that the installer can have any host name and address.
const EngineName = "tortuga-engine"

// Join is all that an agent needs to enrol.
type Join struct {
	Engine string
	// CAHash lets the agent recognise the engine before it shows the token.
	CAHash string
	Token  string
}

func (j Join) String() string { return j.Engine + "/" + j.CAHash + "/" + j.Token }

// ParseJoin reads what Join.String wrote.
func ParseJoin(text string) (Join, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) != 3 || len(parts[1]) != 2*sha256.Size || parts[2] == "" {
		return Join{}, errors.New("the join token is malformed; copy it whole, in the form ADDRESS:PORT/HASH/SECRET")
	}
	return Join{Engine: parts[0], CAHash: parts[1], Token: parts[2]}, nil
}

// Hash is how certificates, keys and tokens are named without being revealed.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Files at the top of a boot's initramfs: the agent, and for a diskless boot its BootInfo.
const (
	AgentFile    = "tortuga-agent"
	BootInfoFile = "tortuga-boot.json"
)

// BootInfo gets the first stage of a diskless boot as far as the engine.
type BootInfo struct {
	Join string `json:"join"`
	Link Link   `json:"link"`
}

// Link is the setting of one interface. It is found by MAC if it has one, and
// has no Address where another server assigns one.
type Link struct {
	Address netip.Prefix `json:"address"`
	Device  string       `json:"device"`
	Gateway netip.Addr   `json:"gateway,omitzero"`
	MAC     model.MAC    `json:"mac,omitempty"`
}

// DiskReport comes from an OS installer that is about to partition.
type DiskReport struct {
	Disks []Disk `json:"disks"`
	Token string `json:"token"`
}

// Disk is one that an installer could write.
type Disk struct {
	BuiltIn bool   `json:"builtIn"`
	HasData bool   `json:"hasData"`
	Name    string `json:"name"`
	// Place is its path on the bus.
	Place string `json:"place"`
}

// WipeAnswer lets an installer go on, or says why it must wait and ask again.
type WipeAnswer struct {
	Granted bool   `json:"granted"`
	Reason  string `json:"reason,omitempty"`
}

// Enrolment trades a token for a certificate. CSR is in DER.
type Enrolment struct {
	CSR   []byte `json:"csr"`
	Token string `json:"token"`
}

// Certificate is a node's credential, in DER.
type Certificate struct {
	DER []byte `json:"der"`
}

// NodeConfig is what the agent sets on its machine.
type NodeConfig struct {
	AuthorizedKeys []string `json:"authorizedKeys"`
	// Files give a diskless node the same SSH host keys and machine ID at each boot.
	Files    []File `json:"files,omitempty"`
	HostName string `json:"hostName"`
	// Hosts are lines for /etc/hosts.
	Hosts []string `json:"hosts"`
	Links []Link   `json:"links"`
	// NameServer is unset while the dns component is off.
	NameServer netip.Addr `json:"nameServer,omitzero"`
	Now        time.Time  `json:"now"`
	Search     string     `json:"search"`
}

// File is written at Path, relative to the node's root.
type File struct {
	Data []byte `json:"data"`
	Mode uint32 `json:"mode"`
	Path string `json:"path"`
}

// Image is a diskless node's root, to be fetched over plain HTTP and verified.
type Image struct {
	Manifest model.Manifest `json:"manifest"`
	URL      string         `json:"url"`
}

// Progress is an agent's report: StageImage, StageReady or StageFailed.
type Progress struct {
	Detail string      `json:"detail,omitempty"`
	Stage  model.Stage `json:"stage"`
}

// Order is what the engine wants of an agent. An empty one only tests that it lives.
type Order struct {
	Reboot   bool `json:"reboot,omitempty"`
	Shutdown bool `json:"shutdown,omitempty"`
}
