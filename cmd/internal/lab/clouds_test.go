//go:build lab

package lab

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cluster/tortuga/cmd/internal/clouds/aws"
	"cluster/tortuga/cmd/internal/clouds/conformance"
	"cluster/tortuga/cmd/internal/clouds/libvirt"
	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// firstBoot has real cloud-init take user data from a seed folder, so it asks no metadata service.
func firstBoot(t *testing.T, machine func(string) string, id, userData string) string {
	const config = `datasource_list: [NoCloud]
network: {config: disabled}
system_info: {distro: debian}
cloud_init_modules: [write-files]
cloud_config_modules: [runcmd]
cloud_final_modules: [scripts-user]`
	files := filepath.Join(filepath.Dir(debianImage(t)), "cloud-init")
	return machine(fmt.Sprintf(`mkdir -p /etc/cloud /var/lib/cloud/seed/nocloud; cd /var/lib/cloud/seed/nocloud
		echo 'instance-id: %s' >meta-data; echo %s | base64 -d >user-data
		echo '%s' >/etc/cloud/cloud.cfg; mount -t tmpfs tmpfs /var/log
		cloud_init() { PYTHONPATH=%s/usr/lib/python3/dist-packages /usr/bin/python3 -B %[4]s/usr/bin/cloud-init "$@" </dev/null; }
		if grep -qx '#cloud-config' user-data && ! grep -q multipart user-data; then cloud_init schema --config-file user-data; fi
		cloud_init init; cloud_init modules --mode config; cloud_init modules --mode final`, id, base64.StdEncoding.EncodeToString([]byte(userData)), config, files))
}

func launched(in *harness.Installer, request string, count int) (nodes []api.Node) {
	harness.Eventually(in.TB, "the instances", func() bool {
		return strings.Contains(in.Run("get-node-requests -r", strings.TrimSpace(request)), "added successfully")
	})
	nodes = harness.Decode[[]api.Node](in, "get-node-status --state Provisioned")
	if len(nodes) != count {
		in.Fatalf("the nodes are %+v", nodes)
	}
	return nodes
}

func TestGuideEC2QuickstartEnrolsRealAgentsThroughCloudInit(t *testing.T) {
	ec2 := aws.Start(t, &conformance.Tap{}, aws.OwnPages)
	bridge(t)
	in := harness.NewInstaller(t)
	in.Env = append(in.Env, ec2.Env...)
	in.Run("setup --dns-zone lab --dns-forwarder 127.0.0.53")
	in.Run("add-nic --nic br0")
	in.Run("enable-component -p dns")
	in.Run("create-software-profile --name execd --no-os-media-required")
	for _, line := range []string{
		"enable-component -p --no-sync awsadapter-7.1.0-0 management-7.1.0",
		os.Expand("adapter-mgmt create --resource-adapter AWS --profile Default --setting region=$region --setting awsAccessKey=$awsaccesskey "+
			"--setting awsSecretKey=$awssecretkey --setting keypair=$keypair --setting ami=$ami --setting instancetype=$instancetype "+
			"--setting user_data_script_template=bootstrap.tmpl --setting securitygroup=$securitygroup", func(key string) string { return ec2.Settings[key] }),
		"create-hardware-profile --name execd-aws --defaults",
		"update-hardware-profile --name execd-aws --resource-adapter AWS --location remote",
		"update-hardware-profile --name execd-aws --name-format *",
		"set-profile-mapping --software-profile execd --hardware-profile execd-aws",
	} {
		in.Run(line)
	}
	const add = "add-nodes --software-profile execd --hardware-profile execd-aws --quiet --count "
	boot := func(number int, node api.Node) (machine func(string) string, output string) {
		machine = runningMachine(t, fmt.Sprint("ec2-", number), fmt.Sprintf("02:00:00:00:00:6%d", number), fmt.Sprint("10.77.6.", number+1))
		_, userData := ec2.Inspect(node.Instance.ID)
		output = firstBoot(t, machine, node.Instance.ID, userData)
		if !strings.Contains(machine("ls /etc/systemd/system"), "tortuga-agent.service") {
			t.Fatalf("the agent was not installed:\n%s", output)
		}
		in.AwaitState(node.Name, model.Installed)
		return machine, output
	}
	for i, node := range launched(in, in.Run(add+"3"), 3) {
		_, output := boot(i, node)
		harness.Contains(t, output, "Valid cloud-config")
		harness.Contains(t, in.Run("run", node.Name, "hostname"), "ip-", ".internal")
		harness.Contains(t, sh(t, "dig +short @%s %s", installerIP, node.Name), node.FirstNIC().IP.String())
	}

	in.Run("adapter-mgmt update -r AWS -p Default -s sleeptime=1")
	for i, own := range [][2]string{
		{"cloud_init_script_template", "#cloud-config\nruncmd: ['echo é {{ installer_ip_address }} >/run/own']\n"},
		{"user_data_script_template", "#!/usr/bin/python3\n### SETTINGS\nopen('/run/own', 'w', encoding='utf-8').write('é ' + installerIpAddress)\n"},
	} {
		harness.Must(t, rack.WriteFiles(in.Root.Config(), map[string]string{"own.tmpl": own[1]}))
		in.Run("adapter-mgmt update -r AWS -p Default -d user_data_script_template -d cloud_init_script_template -s " + own[0] + "=own.tmpl")
		machine, _ := boot(3+i, launched(in, in.Run(add+"1"), 1)[0])
		harness.Contains(t, machine("cat /run/own"), "é "+installerIP)
	}

	in.Run("delete-node ip-*")
	harness.Eventually(t, "the nodes to go", func() bool { return in.Try("get-node-status --node ip-*").Code != 0 })
	if left := ec2.Inventory(); len(left) > 0 {
		t.Errorf("moto still has %v", left)
	}
}

func TestAnEmptyLibvirtGuestBootsFromTheNetworkToInstalled(t *testing.T) {
	in := quickstart(t, debianImage(t))
	args := []string{"-s", "sleeptime=1"}
	for key, value := range libvirt.StartHere(t, "hv1", "br0") {
		args = append(args, "-s", key+"="+value)
	}
	in.Run("adapter-mgmt create -r libvirt -p Default", args...)
	in.Run("update-hardware-profile compute --resource-adapter libvirt")
	in.Run("add-nodes --software-profile compute --count 1 --placeholder")
	in.Run("startup-node --node n1 --destination hv1")
	if node := in.AwaitState("n1", model.Installed); node.Instance.Zone != "hv1" {
		t.Errorf("the instance is %+v", node.Instance)
	}
	harness.Contains(t, in.Run("run n1 --", "hostname; cat /sys/class/dmi/id/sys_vendor"), "n1.lab", "QEMU")
	in.Run("delete-node n1")
	harness.Eventually(t, "the node to go", func() bool { return in.Try("get-node-status --node n1").Code != 0 })
	harness.Contains(t, in.Run("check-instances"), "0 instances on record and 0 strays")
}

// Its machine is started as a platform without cloud-init would: with a script, at every boot.
func TestTheManualsShellAdapterLaunchesAndDeletes(t *testing.T) {
	_, example, _ := strings.Cut(harness.ReadFile(t, "../../../docs/adapter-protocol.md"), "```sh\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.Replace(example, `"settings": [`, `"settings": [{"key": "startup_script_template", "type": "template"}, `, 1)
	in, kit, folder := quickstart(t), t.TempDir(), t.TempDir()
	harness.Must(t, rack.WriteFiles(kit, map[string]string{"adapter": example, "own.sh": "#!/bin/sh\necho boot >>/run/own; exit 3\n",
		"kit.json": `{"name": "folder", "version": "1", "iteration": "0", "adapters": [{"name": "folder", "program": "adapter"}]}`}))
	sh(t, "cd %s; chmod +x adapter; tar -cf kit.tar adapter kit.json", kit)
	in.Run("install-kit " + kit + "/kit.tar")
	in.Run("adapter-mgmt create -r folder -p Default -s sleeptime=0 -s installer_ip=" + installerIP + " -s folder=" + folder + " -s startup_script_template=" + kit + "/own.sh")
	harness.Contains(t, in.Run("adapter-mgmt check -r folder -p Default"), "The folder can be written")
	in.Run("update-hardware-profile compute --resource-adapter folder --location remote")
	node := launched(in, in.Run("add-nodes --software-profile compute --quiet --count 2"), 2)[0]
	script := sh(t, "jq -r .userData %s/*/%s.json | base64 -w0", folder, node.Instance.ID)
	machine := runningMachine(t, "folder", "02:00:00:00:00:71", "10.77.7.1")
	for range 2 {
		machine("echo " + script + " | base64 -d >/run/startup; sh /run/startup")
		in.AwaitState(node.Name, model.Installed)
	}
	harness.Contains(t, machine("cat /run/own; echo agents: $(pgrep -c tortuga-agent)"), "boot\nboot\nagents: 1")
	in.Run("delete-node n*")
	harness.Eventually(t, "the nodes to go", func() bool { return in.Try("get-node-status --node n*").Code != 0 })
	if left, _ := filepath.Glob(folder + "/*/*"); len(left) > 0 {
		t.Errorf("the folder still has %v", left)
	}
}
