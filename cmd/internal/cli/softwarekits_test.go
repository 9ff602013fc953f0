package cli_test

import (
	"archive/tar"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

const plainKit = `{"name": "sample", "version": "1", "iteration": "0"`

func TestABadKitLeavesNothingAndWritesNowhereElse(t *testing.T) {
	c, outside := newInstaller(t), t.TempDir()
	kit := func(more string, extra ...tar.Header) string {
		return "install-kit " + file(t, string(tarball(t, folder(t, map[string]string{"k/kit.json": plainKit + more + "}"}), extra...)))
	}
	link := func(name, target string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
	}
	c.refuses(kit("", tar.Header{Name: "k/../../../escaped"}), 8, "outside its folder")
	c.refuses(kit("", tar.Header{Name: filepath.Join(outside, "escaped")}), 8, "outside its folder")
	c.refuses(kit("", link("k/out", outside), tar.Header{Name: "k/out/escaped"}), 8, "cannot be unpacked")
	c.refuses(kit("", link("k/key", "../../../../var/master.key")), 8, "leads out of the kit")
	c.refuses(kit("", tar.Header{Name: "k/key", Typeflag: tar.TypeLink, Linkname: c.Root.MasterKey()}), 8, "cannot be unpacked")
	c.refuses(kit("", tar.Header{Name: "k/pipe", Typeflag: tar.TypeFifo}), 8, "not a file, folder or link")
	c.refuses(kit(`, "compnents": []`), 8, `no key "compnents"`)
	c.refuses("install-kit "+file(t, string(tarball(t, folder(t, map[string]string{"kit.json": `{"name": "../up", "version": 1, "iteration": 0}`})))), 8, "give a name")
	c.refuses(kit(`, "components": [{"name": "a", "puppet_class": "gone::a"}, {"name": "b", "hooks": {"boot": "x"}}]`), 8, "puppet_modules", "no hook")
	c.refuses(kit(`, "adapters": [{"name": "mute", "program": "run"}]`, tar.Header{Name: "k/run", Mode: 0o755}), 5, "'run describe' failed")
	c.refuses("install-kit "+file(t, string(tarball(t, rootImage(t)))), 4, "no kit.json", "install-os-kit")
	c.refuses("install-kit "+file(t, "not an archive"), 8, "not a whole tar archive")
	whole := tarball(t, folder(t, map[string]string{"kit.json": plainKit + "}"}))
	c.refuses("install-kit "+file(t, string(whole[:len(whole)-4])), 8, "not a whole tar archive")
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("a kit wrote outside its folder: %v", entries)
	}

	huge, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	must(t, err)
	must(t, tar.NewWriter(huge).WriteHeader(&tar.Header{Name: "k/big", Size: 5 << 30}))
	must(t, huge.Close())
	c.refuses("install-kit "+huge.Name(), 8, "at most 4 GB")
}

func TestAKitComesFromAURLToARemoteInstallerAndCrashLeftoversGo(t *testing.T) {
	archive := tarball(t, folder(t, map[string]string{"kit.json": plainKit + "}"}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	defer server.Close()
	c := newInstaller(t)
	c.Run("install-kit " + server.URL + "/kit.tgz --url " + c.url() + " --token " + c.admin("ada", "--unrestricted").token)
	must(t, rack.WriteFiles(c.Root.Kits(), map[string]string{".installing-1/kit/half": "", "kit-lost-1-0/.installed-by-tortuga": "", "kit-foreign-1-0/kit.json": ""}))
	c.crash()
	contains(t, c.Run("get-kit-list"), "sample-1-0")
	left, _ := filepath.Glob(filepath.Join(c.Root.Kits(), "*"))
	equal(t, len(left), 2)
	harness.ReadFile(t, c.Root.Kits(), "kit-foreign-1-0/kit.json")
	harness.ReadFile(t, c.Root.Kits(), "kit-sample-1-0/kit.json")
}

func TestAKitForThePythonTortugaGivesItsModulesAndSaysWhatWasLeftOut(t *testing.T) {
	module := tarball(t, folder(t, map[string]string{"acme-tortuga_kit_mon-2.0.0/metadata.json": "{}", "acme-tortuga_kit_mon-2.0.0/manifests/agent.pp": "class"}))
	const code = "kit-mon-2.0-1/tortuga_kits/mon_2_0/"
	c := newCluster(t)
	output := c.Run("install-kit " + file(t, string(tarball(t, folder(t, map[string]string{
		"kit-mon-2.0-1/kit.json":                                  `{"name": "mon", "version": "2.0", "iteration": "1", "requires_core": "7.1.0+006", "vendor": "acme"}`,
		"kit-mon-2.0-1/python_packages/mon.whl":                   "",
		code + "kit.py":                                           "raise SystemExit",
		code + "components/agent/component.py":                    "class C:\n    name = 'agent'\n    version = '2.1'\n    compute_only = True\n",
		code + "components/server/component.py":                   "class C:\n    installer_only = True\n",
		code + "puppet_modules/acme-tortuga_kit_mon-2.0.0.tar.gz": string(module),
	})))))
	contains(t, output, "Installed kit [mon-2.0-1]", "Left out:", "component [server]", "Python code", "python_packages/")
	equal(t, harness.ReadFile(t, c.Root.Kits(), "kit-mon-2.0-1/puppet_modules/tortuga_kit_mon/manifests/agent.pp"), "class")
	contains(t, c.Run("get-kit mon --json"), `"puppetClass": "tortuga_kit_mon::agent"`, `"version": "2.1"`)
	c.Run("enable-component --software-profile compute mon-2.0-1 agent-2.0")
	c.refuses("enable-component --software-profile compute server", 8, "only on the installer")
}
