package azure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	computefake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"
	networkfake "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8/fake"

	"cluster/tortuga/store/model"
)

const (
	inSubscription = "/subscriptions/{subscription}/providers/Microsoft.Compute"
	inCompute      = "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Compute"
	inNetwork      = "/subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Network"
)

// routes have the names by which the SDK's fakes dispatch, which a client in the same process would pass in its context.
var routes = map[string]string{
	"GET " + inSubscription + "/virtualMachines":                 "VirtualMachinesClient.NewListAllPager",
	"GET " + inCompute + "/virtualMachines":                      "VirtualMachinesClient.NewListPager",
	"GET " + inCompute + "/virtualMachines/{name}":               "VirtualMachinesClient.Get",
	"GET " + inCompute + "/virtualMachines/{name}/instanceView":  "VirtualMachinesClient.InstanceView",
	"PUT " + inCompute + "/virtualMachines/{name}":               "VirtualMachinesClient.BeginCreateOrUpdate",
	"PATCH " + inCompute + "/virtualMachines/{name}":             "VirtualMachinesClient.BeginUpdate",
	"DELETE " + inCompute + "/virtualMachines/{name}":            "VirtualMachinesClient.BeginDelete",
	"POST " + inCompute + "/virtualMachines/{name}/start":        "VirtualMachinesClient.BeginStart",
	"POST " + inCompute + "/virtualMachines/{name}/deallocate":   "VirtualMachinesClient.BeginDeallocate",
	"POST " + inCompute + "/virtualMachines/{name}/restart":      "VirtualMachinesClient.BeginRestart",
	"GET " + inCompute + "/disks":                                "DisksClient.NewListByResourceGroupPager",
	"DELETE " + inCompute + "/disks/{name}":                      "DisksClient.BeginDelete",
	"GET " + inCompute + "/images/{name}":                        "ImagesClient.Get",
	"GET " + inSubscription + "/skus":                            "ResourceSKUsClient.NewListPager",
	"GET " + inNetwork + "/networkInterfaces":                    "InterfacesClient.NewListPager",
	"GET " + inNetwork + "/networkInterfaces/{name}":             "InterfacesClient.Get",
	"PUT " + inNetwork + "/networkInterfaces/{name}":             "InterfacesClient.BeginCreateOrUpdate",
	"DELETE " + inNetwork + "/networkInterfaces/{name}":          "InterfacesClient.BeginDelete",
	"GET " + inNetwork + "/publicIPAddresses":                    "PublicIPAddressesClient.NewListPager",
	"GET " + inNetwork + "/publicIPAddresses/{name}":             "PublicIPAddressesClient.Get",
	"PUT " + inNetwork + "/publicIPAddresses/{name}":             "PublicIPAddressesClient.BeginCreateOrUpdate",
	"DELETE " + inNetwork + "/publicIPAddresses/{name}":          "PublicIPAddressesClient.BeginDelete",
	"GET " + inNetwork + "/virtualNetworks/{net}/subnets/{name}": "SubnetsClient.Get",
	"GET " + inNetwork + "/networkSecurityGroups/{name}":         "SecurityGroupsClient.Get",

	"GET " + inSubscription + "/locations/{region}/publishers/{publisher}/artifacttypes/vmimage/offers/{offer}/skus/{sku}/versions": "VirtualMachineImagesClient.List",
}

// call is one request to Resource Manager.
type call struct {
	*cloud
	request *http.Request
	header  http.Header
}

// refusal is an error as Resource Manager words it.
type refusal struct {
	status  int
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *refusal) Error() string { return r.Code }

func refuse(status int, code, message string) (e azfake.ErrorResponder) {
	e.SetError(&refusal{status, code, message})
	return e
}

func notFound(name string) azfake.ErrorResponder {
	return refuse(http.StatusNotFound, "ResourceNotFound", fmt.Sprintf("The Resource '%s' under resource group '%s' was not found.", name, group))
}

func (c *cloud) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /"+tenant+"/v2.0/.well-known/openid-configuration", serveOpenID)
	mux.HandleFunc("POST /"+tenant+"/oauth2/v2.0/token", c.serveToken)
	mux.HandleFunc("GET /operations/{number}", c.serveOperation)
	for pattern, method := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.with(func() { call{c, r, w.Header()}.serve(w, method) })
		})
	}
	return mux
}

func (c call) serve(w http.ResponseWriter, method string) {
	answer, err := c.dispatch(method)
	if refused, ok := errors.AsType[*refusal](err); ok {
		writeJSON(w, refused.status, map[string]any{"error": refused})
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer answer.Body.Close()
	// The fakes' own headers stay behind, or the SDK would poll in a way that it has only for them.
	c.header.Set("Content-Type", "application/json")
	w.WriteHeader(answer.StatusCode)
	_, _ = io.Copy(w, answer.Body)
}

// dispatch makes the fakes anew, because they keep pages by path and so would mix two callers up.
func (c call) dispatch(method string) (*http.Response, error) {
	switch r := c.request; {
	case r.Header.Get("Authorization") != "Bearer "+accessToken:
		return nil, &refusal{http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid."}
	case r.PathValue("subscription") != subscription:
		return nil, &refusal{http.StatusNotFound, "SubscriptionNotFound", "The subscription could not be found."}
	case r.PathValue("group") != "" && !strings.EqualFold(r.PathValue("group"), group):
		return nil, &refusal{http.StatusNotFound, "ResourceGroupNotFound", "Resource group '" + r.PathValue("group") + "' could not be found."}
	case r.Method == http.MethodPut && c.refusal == model.Throttled:
		c.header.Set("Retry-After", "17")
		return nil, &refusal{http.StatusTooManyRequests, "SubscriptionRequestsThrottled", "Number of 'write' requests exceeded the limit. Please try again after '17' seconds."}
	}
	var fakes policy.Transporter = computefake.NewServerFactoryTransport(&computefake.ServerFactory{
		VirtualMachinesServer: c.machinesServer(), DisksServer: c.disksServer(),
		ImagesServer: imagesServer, VirtualMachineImagesServer: marketplaceServer, ResourceSKUsServer: sizesServer,
	})
	if strings.Contains(c.request.URL.Path, "/Microsoft.Network/") {
		fakes = networkfake.NewServerFactoryTransport(&networkfake.ServerFactory{
			InterfacesServer: c.nicsServer(), PublicIPAddressesServer: c.addressesServer(), SubnetsServer: subnetsServer, SecurityGroupsServer: firewallsServer,
		})
	}
	return fakes.Do(c.request.WithContext(context.WithValue(context.WithoutCancel(c.request.Context()), runtime.CtxAPINameKey{}, method)))
}

// later begins a long-running operation.
func (c call) later(finish func()) {
	c.header.Set("Azure-AsyncOperation", fmt.Sprintf("https://%s/operations/%d", c.request.Host, len(c.operations)))
	c.header.Set("Retry-After-Ms", strconv.FormatInt(moment.Milliseconds(), 10))
	c.operations = append(c.operations, &operation{time.Now().Add(moment), finish})
}

func (c *cloud) serveOperation(w http.ResponseWriter, r *http.Request) {
	c.with(func() {
		if number, err := strconv.Atoi(r.PathValue("number")); err != nil || number < 0 || number >= len(c.operations) {
			http.NotFound(w, r)
		} else if c.operations[number].finish != nil {
			writeJSON(w, http.StatusOK, map[string]string{"status": "InProgress"})
		} else {
			writeJSON(w, http.StatusOK, map[string]string{"status": "Succeeded"})
		}
	})
}

// page has what follows the request's $skiptoken, and a link if there is more.
func page[T any](r *http.Request, all map[string]T) (items []T, next *string) {
	query := r.URL.Query()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return name <= query.Get("$skiptoken") })
	if len(names) > pageSize {
		names = names[:pageSize]
		query.Set("$skiptoken", names[pageSize-1])
		next = new("https://" + r.Host + r.URL.Path + "?" + query.Encode())
	}
	for _, name := range names {
		items = append(items, all[name])
	}
	return items, next
}

func paged[T any](body T) (r azfake.PagerResponder[T]) {
	r.AddPage(http.StatusOK, body, nil)
	return r
}

//nolint:unparam // the fakes want both
func answer[T any](body T) (r azfake.Responder[T], e azfake.ErrorResponder) {
	r.SetResponse(http.StatusOK, body, nil)
	return r, e
}

//nolint:unparam // the fakes want both
func accept[T any](status int, body T) (r azfake.PollerResponder[T], e azfake.ErrorResponder) {
	r.SetTerminalResponse(status, body, nil)
	return r, e
}

// admissible holds what is true of every PUT.
func admissible(location *string, tags map[string]*string) (e azfake.ErrorResponder, ok bool) {
	if value(location) != region {
		return refuse(http.StatusBadRequest, "LocationNotAvailableForResourceType", "The provided location is not available."), false
	} else if len(tags) > 50 {
		return refuse(http.StatusBadRequest, "InvalidTag", "Too many tags on the resource. The maximum is 50."), false
	}
	seen := map[string]bool{}
	for key, text := range tags {
		if strings.ContainsAny(key, `<>%&\?/`) || len([]rune(key)) > 512 || len([]rune(value(text))) > 256 || seen[strings.ToLower(key)] {
			return refuse(http.StatusBadRequest, "InvalidTag", "The tag '"+key+"' is invalid."), false
		}
		seen[strings.ToLower(key)] = true
	}
	return e, true
}
