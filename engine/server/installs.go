package server

import (
	"net/http"

	"cluster/tortuga/engine/api"
)

func (a agents) bindInstalls() {
	handle(a, api.GetInstallImage, func(w http.ResponseWriter, _ *http.Request, in api.InstallToken) error {
		return reply(w)(a.cluster.InstallImage(in))
	})
	handle(a, api.GetDiskInstall, func(w http.ResponseWriter, _ *http.Request, in api.InstallToken) error {
		return reply(w)(a.cluster.DiskInstall(in))
	})
	handle(a, api.ReportInstall, func(w http.ResponseWriter, _ *http.Request, in api.InstallProgress) error {
		return reply(w)(api.None{}, a.cluster.ReportInstall(in))
	})
}
