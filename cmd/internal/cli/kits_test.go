package cli_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

func (c *cluster) askRepo(name string) (*http.Response, error) {
	machine := c.machine(1)
	if _, err := machine.Lease(c.ctx(), false); err != nil {
		return nil, err
	}
	return machine.Web().Get(fmt.Sprintf("http://%s:%d/repos/rocky/9.4/x86_64/%s", c.address(1), c.site.Ports.HTTP, name))
}

// fromRepo returns a file of the Rocky kit as a node sees it, or the status.
func (c *cluster) fromRepo(name string) string {
	response, err := c.askRepo(name)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode == http.StatusOK {
		return string(body)
	}
	return response.Status
}

const notFound = "404 Not Found"

func tarball(t testing.TB, dir string, extra ...tar.Header) []byte {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	must(t, archive.AddFS(os.DirFS(dir)))
	for _, header := range extra {
		must(t, archive.WriteHeader(&header))
	}
	must(t, archive.Close())
	must(t, compressed.Close())
	return data.Bytes()
}

func TestBadMediaIsRefusedAndLeavesNothing(t *testing.T) {
	c := newCluster(t, redHatMedia(t))
	const install = "install-os-kit --media "
	without := func(name string) string {
		image := rootImage(t)
		must(t, os.RemoveAll(filepath.Join(image, name)))
		return image
	}
	whole := tarball(t, rootImage(t))
	c.refuses(install+folder(t, map[string]string{"holiday.jpg": ""}), 8, "not OS media", "Red Hat", "Debian", "root file system")
	c.refuses(install+file(t, "text"), 8, "not OS media")
	c.refuses(install+file(t, string(tarball(t, folder(t, map[string]string{"a": ""})))), 8, "not OS media")
	c.refuses(install+"/no/such/place", 4, "check the path")
	c.refuses(install+without("boot"), 8, "no kernel", "linux-image")
	c.refuses(install+without("lib"), 8, "no kernel", "/lib/modules")
	c.refuses(install+without("sbin"), 8, "no /sbin/init")
	c.refuses(install+file(t, string(whole[:len(whole)/2])), 1, "not a whole tar archive")
	c.refuses(install+"/", 8, "Tortuga's own files")
	c.refuses(install+rootImage(t)+" --symlinks", 8, "leave --symlinks out")
	c.refuses(install+rootImage(t)+" --name ../x", 91, "cannot be a name")
	c.refuses(install+redHatMedia(t), 10, "already exists", "--name", "--force")
	c.refuses(install+redHatMedia(t)+","+t.TempDir()+" --name x", 8, "has no packages for it")
	c.refuses(install+"http://user:hunter2@127.0.0.1/", 8, "password")
	c.refuses(install+"http://127.0.0.1:1/os", 4, "Cannot fetch")
}

func TestSeveralImagesOfOneOS(t *testing.T) {
	c := newCluster(t, rootImage(t))
	hostile := file(t, string(tarball(t, rootImage(t), tar.Header{Name: "../../outside", Mode: 0o644})))
	c.Run("install-os-kit --name gpu --media " + hostile)
	equal(t, c.Run("get-kit-list --os"), "gpu-1-0\nsimulated-1-0\n")
	c.refuses("create-software-profile which", 8, "gpu-1-x86_64", "--os")
	c.Run("create-software-profile gpu --os gpu")

	c.Run("install-os-kit --force --media " + hostile)
	machine := c.add(1)
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, harness.ReadFile(t, machine.Root(), "outside"), "")
	kits, _ := os.ReadDir(filepath.Join(c.Root.Depot(), "os"))
	equal(t, len(kits), 2)
}

func TestMediaIsCopiedOrLinkedAndNoPathLeavesIt(t *testing.T) {
	first, second := redHatMedia(t), folder(t, map[string]string{".discinfo": "2", "Packages/b.rpm": "package b"})
	must(t, os.Symlink(file(t, "secret"), filepath.Join(first, "leak")))
	c := newCluster(t, first, second)
	c.add(1)
	check := func(wantB string) {
		t.Helper()
		for name, want := range map[string]string{"Packages/a.rpm": "package a", "Packages/b.rpm": wantB, "leak": notFound, "Packages": notFound, "%2e%2e/vmlinuz": notFound} {
			equal(t, c.fromRepo(name), want)
		}
	}
	must(t, rack.WriteFiles(second, map[string]string{"Packages/b.rpm": "changed"}))
	check("package b")
	c.Run("install-os-kit --force --symlinks --media " + first + "," + second)
	must(t, rack.WriteFiles(second, map[string]string{"Packages/b.rpm": "changed again"}))
	check("changed again")

	must(t, os.RemoveAll(second))
	contains(t, c.netBoot(c.machine(1)).Text, "is incomplete", "mount its media")
}

func TestAMirrorIsProxiedAndCached(t *testing.T) {
	const base = "9/BaseOS/x86_64/os/"
	dir := folder(t, map[string]string{
		base + ".treeinfo": "[general]\nfamily = Rocky Linux\nversion = 9.4\narch = x86_64\n[stage2]\nmainimage = images/install.img\n" +
			"[variant-AppStream]\nrepository = ../../../AppStream/x86_64/os/\n[variant-BaseOS]\nrepository = .\n",
		base + "images/pxeboot/vmlinuz": "kernel", base + "images/pxeboot/initrd.img": "initrd", base + "images/install.img": "stage 2",
		base + "Packages/c++.rpm": "package", base + "repodata/repomd.xml": "old", "9/AppStream/x86_64/os/repodata/repomd.xml": "applications",
	})
	var downloads atomic.Int32
	begun := make(chan struct{})
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "huge.rpm") {
			w.Header().Set("Content-Length", "200000")
			_, _ = w.Write(make([]byte, 100_000))
			<-begun
			return // and so breaks off
		}
		if strings.HasSuffix(r.URL.Path, ".rpm") {
			downloads.Add(1)
		}
		r.Header.Del("If-Modified-Since") // the test is quicker than a date's one second
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer mirror.Close()
	c := newCluster(t, rootImage(t))
	c.add(1)
	contains(t, c.Run("install-os-kit --mirror --media "+mirror.URL+"/"+base), "[rocky-9.4-0]", "through the installer's cache")

	equal(t, c.fromRepo("Packages"), notFound)
	var nodes sync.WaitGroup
	for range 8 {
		nodes.Go(func() { equal(t, c.fromRepo("Packages/c%2B%2B.rpm"), "package") })
	}
	nodes.Wait()
	equal(t, downloads.Load(), 1)
	contains(t, c.fromRepo(".treeinfo"), "repository = AppStream")
	equal(t, c.fromRepo("AppStream/repodata/repomd.xml"), "applications")
	equal(t, c.fromRepo("repodata/repomd.xml"), "old")

	// A node gets the start of a file before the mirror has sent its end.
	huge, err := c.askRepo("huge.rpm")
	close(begun)
	must(t, err)
	_, err = io.ReadAll(huge.Body)
	failsWith(t, err, "unexpected EOF")
	must(t, huge.Body.Close())

	must(t, rack.WriteFiles(dir, map[string]string{base + "repodata/repomd.xml": "new", base + "images/install.img": "of another kernel"}))
	equal(t, c.fromRepo("repodata/repomd.xml")+", "+c.fromRepo("images/install.img"), "new, stage 2")
	mirror.Close()
	equal(t, c.fromRepo("repodata/repomd.xml")+", "+c.fromRepo("huge.rpm"), "new, 503 Service Unavailable")
}

func TestAnImportIsResumedAfterACrash(t *testing.T) {
	image, halfway := tarball(t, rootImage(t)), make(chan struct{})
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The first request is the quick look, and the second the download.
		if requests.Add(1) == 2 {
			_, _ = w.Write(image[:len(image)/2])
			close(halfway)
			<-r.Context().Done()
			return
		}
		_, _ = w.Write(image)
	}))
	defer server.Close()
	c := newInstaller(t)
	wait := harness.Start(t, c.Command("install-os-kit --media "+server.URL+"/root.tgz?signature=hunter2"))
	<-halfway
	c.crash()
	contains(t, wait().Err, "resumes")
	harness.Eventually(t, "the kit", func() bool { return c.Run("get-kit-list --os") == "simulated-1-0\n" })
	if told := c.Run("events --no-follow") + harness.ReadFile(t, c.Root.Log()); strings.Contains(told, "hunter2") {
		t.Error("the URL's signature has leaked")
	}
}
