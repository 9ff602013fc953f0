// Package api declares the engine's HTTP interface, and has the client for it.
// Fields stand in alphabetical order, because --json promises sorted keys.
package api

// Route declares one operation for both the server and the client. In travels
// as a JSON body, or for GET and DELETE as the query string.
type Route[In, Out any] struct{ Method, Path string }

// HasBody reports whether the input travels as JSON.
func (r Route[In, Out]) HasBody() bool { return r.Method != "GET" && r.Method != "DELETE" }

// None is the input or output of a route that has none.
type None struct{}

// Target is embedded by an input whose route has {name} in its path.
type Target struct {
	Name string `json:"-"`
}

// PathName lets the client and server move the name to and from the path.
func (t *Target) PathName() *string { return &t.Name }

// Targeted is an input that embeds Target.
type Targeted interface{ PathName() *string }

// The admins' operations.
var (
	GetStatus  = Route[None, Status]{"GET", "/v1/status"}
	RunSetup   = Route[Setup, SetupResult]{"POST", "/v1/setup"}
	StopEngine = Route[None, None]{"POST", "/v1/stop"}
	// WatchEvents answers with one Batch on each line, until the client leaves.
	WatchEvents = Route[Watch, Batch]{"GET", "/v1/events"}

	ListInterfaces = Route[None, []Interface]{"GET", "/v1/interfaces"}
	ProbeInterface = Route[Target, Probe]{"POST", "/v1/interfaces/{name}/probe"}
	AddNIC         = Route[NewNIC, Network]{"POST", "/v1/nics"}
	ListNetworks   = Route[None, []Network]{"GET", "/v1/networks"}
	AddNetwork     = Route[NetworkChange, Network]{"POST", "/v1/networks"}
	UpdateNetwork  = Route[NetworkChange, Network]{"PATCH", "/v1/networks"}

	EnableComponent  = Route[ComponentChoice, None]{"POST", "/v1/components"}
	DisableComponent = Route[ComponentChoice, None]{"DELETE", "/v1/components"}
	ListOSKits       = Route[None, []OSKit]{"GET", "/v1/os-kits"}
	InspectMedia     = Route[Import, Media]{"POST", "/v1/os-kits/inspect"}
	InstallOSKit     = Route[Import, Request]{"POST", "/v1/os-kits"}

	ListHardwareProfiles  = Route[TagFilter, []HardwareProfile]{"GET", "/v1/hardware-profiles"}
	CreateHardwareProfile = Route[NewHardwareProfile, HardwareProfile]{"POST", "/v1/hardware-profiles"}
	UpdateHardwareProfile = Route[HardwareProfileChange, HardwareProfile]{"PATCH", "/v1/hardware-profiles/{name}"}
	ListSoftwareProfiles  = Route[TagFilter, []SoftwareProfile]{"GET", "/v1/software-profiles"}
	CreateSoftwareProfile = Route[NewSoftwareProfile, SoftwareProfile]{"POST", "/v1/software-profiles"}
	UpdateSoftwareProfile = Route[SoftwareProfileChange, SoftwareProfile]{"PATCH", "/v1/software-profiles/{name}"}
	SetMapping            = Route[Mapping, None]{"PUT", "/v1/mappings"}
	DeleteMapping         = Route[Mapping, None]{"DELETE", "/v1/mappings"}

	ListNodes     = Route[NodeFilter, []Node]{"GET", "/v1/nodes"}
	AddNodes      = Route[NewNodes, Request]{"POST", "/v1/nodes"}
	DeleteNodes   = Route[Deletion, Selection]{"POST", "/v1/nodes/delete"}
	RebootNodes   = Route[Reboot, RebootResult]{"POST", "/v1/nodes/reboot"}
	SetNodeStatus = Route[StatusChange, Selection]{"POST", "/v1/nodes/status"}

	ListRequests = Route[RequestFilter, []Request]{"GET", "/v1/requests"}
	GetRequest   = Route[RequestQuery, Request]{"GET", "/v1/requests/{name}"}
)

// The agents' operations, over TLS. The first two take a boot's token, the
// others a node's certificate.
var (
	AskToWipe = Route[DiskReport, WipeAnswer]{"POST", "/v1/agent/disks"}
	Enrol     = Route[Enrolment, Certificate]{"POST", "/v1/agent/enrol"}
	GetConfig = Route[None, NodeConfig]{"GET", "/v1/agent/config"}
	GetImage  = Route[None, Image]{"GET", "/v1/agent/image"}
	Report    = Route[Progress, None]{"POST", "/v1/agent/report"}
	// AwaitOrder is held open. Asking again at once is how an agent shows that it lives.
	AwaitOrder = Route[None, Order]{"GET", "/v1/agent/order"}
)
