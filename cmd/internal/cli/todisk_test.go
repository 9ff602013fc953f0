package cli_test

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func newDiskCluster(t *testing.T) *cluster {
	c := newCluster(t, rootImage(t))
	c.Run("delete-software-profile compute")
	c.Run("create-software-profile compute --install-to-disk")
	c.Run("set-profile-mapping --software-profile compute --hardware-profile compute")
	return c
}

// firstStage boots a machine as far as the agent, whose part the test then plays.
func (c *cluster) firstStage(machine *rack.Machine) (info api.BootInfo, client *api.Client, token api.InstallToken) {
	c.Helper()
	files, err := machine.LoadKernel(c.ctx(), c.netBoot(machine))
	must(c.TB, err)
	must(c.TB, json.Unmarshal(files[api.BootInfoFile], &info))
	join, err := api.ParseJoin(info.Join)
	must(c.TB, err)
	transport := &http.Transport{TLSClientConfig: &tls.Config{ServerName: api.EngineName, InsecureSkipVerify: true}}
	return info, &api.Client{Base: "https://" + join.Engine, HTTP: &http.Client{Transport: transport}}, api.InstallToken{Token: join.Token}
}

func TestAnImagesLayoutIsCheckedWhenItIsWritten(t *testing.T) {
	c := newDiskCluster(t)
	const add = "update-software-profile compute --add-partition "
	c.Run(add + "root --device 1.1@size<1TB,type=ssd|nvme --mount-point / --file-system xfs --grow")
	for flags, want := range map[string]string{
		"--device 1.1 --mount-point /a":                    "device or mount point of partition [root]",
		"--device 1.2@type=hdd --mount-point /a":           "select disk 1 in different ways",
		"--device 2.1@type=tape --mount-point /a":          `"type=tape" selects no disk`,
		"--device 2.1@serial= --mount-point /a":            "selects no disk",
		"--device 2.1@nth=0 --mount-point /a":              "selects no disk",
		"--device 1.128 --mount-point /a":                  "at most 127",
		"--device 1.2 --mount-point /etc":                  "cannot start",
		"--device 1.2 --mount-point /var --preserve":       "cannot be preserved",
		"--device 1.2 --mount-point /usr/local --preserve": "cannot be preserved",
		"--device 1.2 --mount-point /boot/efi":             "only FAT",
		"--device 1.2 --mount-point /a --size 100":         "at least 300 MB",
	} {
		c.refuses(add+"a --file-system xfs --size 1GB "+flags, 8, want)
	}
	contains(t, c.Run("get-software-profile compute --partitions"), "installed to disk", "1.1@size<1TB,type=ssd|nvme (/)")
	c.Run("create-software-profile again --template", file(t, c.Run("get-software-profile compute --json")))
	contains(t, c.Run("get-software-profile again --partitions"), "installed to disk", "1.1@size<1TB")

	newCluster(t, redHatMedia(t)).refuses(add+"a --device 1.2@nth=2 --mount-point /a --file-system xfs --grow", 8, "only a root image")
}

func TestWhyAnImageWasNotInstalledStaysInTheNodesStatus(t *testing.T) {
	c := newDiskCluster(t)
	machine := c.add(1)
	fail := func(cause string, refused bool) {
		_, client, token := c.firstStage(machine)
		_, err := api.ReportInstall.Call(c.ctx(), client, api.InstallProgress{InstallToken: token, Refused: refused, Progress: api.Progress{Stage: model.StageFailed, Detail: cause}})
		must(t, err)
	}
	for range 3 {
		fail("the disk is broken", false)
	}
	c.bootsFromDisk(machine)
	contains(t, c.Run("get-node-status --node n1"), "Error", "the disk is broken; then run 'reboot-node --reinstall --node n1'")

	c.Run("reboot-node --reinstall --node n1")
	info, client, token := c.firstStage(machine)
	c.Run("update-software-profile compute --add-partition data --device 1.2 --mount-point /data --file-system ext4 --size 1GB --preserve")
	layout, err := api.GetDiskInstall.Call(c.ctx(), client, token)
	must(t, err)
	equal(t, len(layout.Partitions), 1) // though the boot began without it
	c.finishInstall(machine, info.Join)
	_, err = api.GetDiskInstall.Call(c.ctx(), client, token)
	failsWith(t, err, "spent")

	// After a refusal the old system starts again, and must not hide it.
	c.Run("reboot-node --reinstall --node n1")
	fail("nothing was written", true)
	c.bootsFromDisk(machine)
	result, _ := c.run(machine)
	c.reboot("n1.private", result)
	contains(t, c.Run("get-node-status --node n1"), "Expired", "nothing was written")
}
