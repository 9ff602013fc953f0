package openstack

import (
	"fmt"
	"net/http"
	"slices"
)

var zones = []string{"nova", "annex"}

const keypair = "ops"

func find(items []object, id string) object {
	if i := slices.IndexFunc(items, func(item object) bool { return item["id"] == id }); i >= 0 {
		return items[i]
	}
	return nil
}

func matching(r *http.Request, items []object) []object {
	return slices.DeleteFunc(append([]object{}, items...), func(item object) bool {
		for key, values := range r.URL.Query() {
			if fmt.Sprint(item[key]) != values[0] {
				return true
			}
		}
		return false
	})
}

// filtered is a listing of Neutron's.
func filtered(key string, items *[]object) handler {
	return func(r *http.Request) (int, any) { return http.StatusOK, object{key: matching(r, *items)} }
}

func (f *fake) listImages(r *http.Request) (int, any) {
	return http.StatusOK, object{"images": slices.DeleteFunc(matching(r, f.images), func(image object) bool { return image["os_hidden"] == true })}
}

func (f *fake) showImage(r *http.Request) (int, any) {
	if image := find(f.images, r.PathValue("id")); image != nil {
		return http.StatusOK, image
	}
	return http.StatusNotFound, object{"message": "No image found with ID " + r.PathValue("id"), "code": "404 Not Found"}
}

func (f *fake) listFlavors(r *http.Request) (int, any) { return f.page(r, "flavors", f.flavors) }

func listZones(*http.Request) (int, any) {
	var all []object
	for _, zone := range zones {
		all = append(all, object{"zoneName": zone, "zoneState": object{"available": true}, "hosts": nil})
	}
	return http.StatusOK, object{"availabilityZoneInfo": all}
}

func showKeypair(r *http.Request) (int, any) {
	if r.PathValue("name") != keypair {
		return refuse(http.StatusNotFound, "Keypair %s not found for user a11ce", r.PathValue("name"))
	}
	return http.StatusOK, object{"keypair": object{"name": keypair}}
}

// volume has no name or metadata, as Nova makes it.
type volume struct{ status, server string }

func (f *fake) showVolume(r *http.Request) (int, any) {
	v, attachments := f.volumes[r.PathValue("id")], []object{}
	if v == nil {
		return refuse(http.StatusNotFound, "Volume %s could not be found.", r.PathValue("id"))
	} else if v.server != "" {
		attachments = append(attachments, object{"server_id": v.server})
	}
	return http.StatusOK, object{"volume": object{"id": r.PathValue("id"), "status": v.status, "attachments": attachments}}
}

func (f *fake) deleteVolume(r *http.Request) (int, any) {
	if v := f.volumes[r.PathValue("id")]; v == nil {
		return f.showVolume(r)
	} else if v.status != "available" && v.status != "error" {
		return refuse(http.StatusBadRequest, "Invalid volume: Volume status must be available or error.")
	}
	delete(f.volumes, r.PathValue("id"))
	return http.StatusAccepted, nil
}
