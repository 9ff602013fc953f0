package cli_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	dockersave "github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
)

// tarOf makes an archive of entries such as "folder/", "file=text", "link->target" and "hard=>target".
func tarOf(t testing.TB, entries ...string) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		header, text := tar.Header{Name: entry, Mode: 0o755}, ""
		if name, target, found := strings.Cut(entry, "->"); found {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, found := strings.Cut(entry, "=>"); found {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else {
			header.Name, text, _ = strings.Cut(entry, "=")
			header.Size = int64(len(text))
		}
		must(t, archive.WriteHeader(&header))
		_, err := io.WriteString(archive, text)
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

// bootable is the least that an image needs.
func bootable(kernel string) []string {
	return []string{"etc/os-release=ID=simulated\nVERSION_ID=1\n", "sbin/init=init", "boot/vmlinuz-1.0=" + kernel, "lib/modules/1.0/"}
}

var armKernel = strings.Repeat("\x00", 0x38) + "ARM\x64"

func containerOf(t testing.TB, arch string, layers ...[]string) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch})
	must(t, err)
	for _, entries := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(tarOf(t, entries...), types.OCIUncompressedLayer))
		must(t, err)
	}
	return image
}

// layoutOf saves images under the tags v1, v2 and so on.
func layoutOf(t testing.TB, images ...v1.Image) string {
	dir, err := layout.Write(t.TempDir(), empty.Index)
	must(t, err)
	for n, image := range images {
		must(t, dir.AppendImage(image, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": fmt.Sprint("v", n+1)})))
	}
	return string(dir)
}

func savedByDocker(t testing.TB, image v1.Image) string {
	tag, err := name.NewTag("localhost/compute:1")
	must(t, err)
	saved := filepath.Join(t.TempDir(), "saved.tar")
	must(t, dockersave.WriteToFile(saved, tag, image))
	return saved
}

// treeOf describes what is under a folder, in the words of tarOf.
func treeOf(t testing.TB, dir string) string {
	var entries []string
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if target, notLink := os.Readlink(filepath.Join(dir, name)); notLink == nil {
			entries = append(entries, name+"->"+target)
		} else if err == nil && !entry.IsDir() {
			entries = append(entries, name+"="+harness.ReadFile(t, dir, name))
		} else if name != "." {
			entries = append(entries, name+"/")
		}
		return err
	}))
	return strings.Join(entries, " ")
}

func sameFile(t testing.TB, dir, a, b string) bool {
	first, err := os.Stat(filepath.Join(dir, a))
	must(t, err)
	second, err := os.Stat(filepath.Join(dir, b))
	must(t, err)
	return os.SameFile(first, second)
}

func TestLayersAreAppliedFromEveryKindOfSavedImage(t *testing.T) {
	image := containerOf(t, "amd64", bootable("kernel"),
		[]string{".dockerenv=", "x/gone=1", "x/folder/deep/gone=1", "x/opaque/old=1", "x/opaque/sub/old=1", "x/was-folder/old=1", "x/was-file=1", "x/kept/old=1",
			"x/real/old=1", "x/real/gone=1", "x/link->/x/real", "x/was-link->real", "x/a=first", "x/b=>x/a", "x/c=second", "x/d=>x/c", "x/again=1"},
		[]string{"x/.wh.gone=", "x/.wh.folder=", "x/opaque/new=2", "x/opaque/sub/", "x/opaque/.wh..wh..opq=", "x/was-folder=2", "x/was-file/", "x/kept/",
			"x/link/new=2", "x/link/.wh.gone=", "x/was-link/", "x/was-link/.wh..wh..opq=", "x/0=>./x/b", "x/.wh.a=", "x/c=third", "x/again=2", "x/.wh.again=", "x/.wh.never="},
		[]string{})
	saved := layoutOf(t, image)
	c := newCluster(t, rootImage(t))
	machine := c.add(1)
	for _, media := range []string{saved, file(t, string(tarball(t, saved))), savedByDocker(t, image)} {
		c.Run("install-os-kit --force --media " + media)
		must(t, machine.BootDiskless(c.ctx()))
		x := filepath.Join(machine.Root(), "x")
		equal(t, treeOf(t, x), "0=first again=2 b=first c=third d=second kept/ kept/old=1 link->/x/real opaque/ opaque/new=2 opaque/sub/ "+
			"real/ real/new=2 real/old=1 was-file/ was-folder=2 was-link/")
		equal(t, sameFile(t, x, "0", "b"), true)
		if _, err := os.Stat(filepath.Join(machine.Root(), ".dockerenv")); err == nil {
			t.Error("systemd would take the node for a container")
		}
	}
}

func TestBadContainerImagesAreRefusedAndLeaveNothing(t *testing.T) {
	c := newCluster(t, rootImage(t))
	const install = "install-os-kit --media "
	good := containerOf(t, "amd64", bootable("a kernel"))
	with := func(entries ...string) string { return layoutOf(t, containerOf(t, "amd64", bootable(""), entries)) }
	c.refuses(install+layoutOf(t, containerOf(t, "amd64", []string{"app=program"})), 8, "container image", "no /sbin/init and no kernel", "FROM", "systemd-sysv", "linux-image-amd64")
	c.refuses(install+with(".wh.boot="), 8, "has no kernel")
	c.refuses(install+with("x=>nowhere"), 1, "layer 2", "hard link")
	c.refuses(install+with("x->x", "x/y=1"), 1, "not a folder")
	deep := strings.Repeat("d/", 1500)
	c.refuses(install+with(deep+deep+"x=1"), 1, "longer than Linux allows")
	c.refuses(install+with(deep, "down->"+deep, "down/"+deep), 1, "longer than Linux allows")
	c.refuses(install+layoutOf(t), 8, "holds no image")
	c.refuses(install+layoutOf(t, containerOf(t, "s390x", bootable(""))), 8, "linux/s390x")
	c.refuses(install+layoutOf(t, good)+" --arch aarch64", 8, "aarch64", "linux/amd64")
	c.refuses(install+savedByDocker(t, good)+" --arch aarch64", 8, "aarch64", "linux/amd64")
	c.refuses(install+layoutOf(t, good)+" --arch vax", 8, "not supported")
	c.refuses(install+layoutOf(t, good)+" --plain-http", 8, "leave --plain-http out")
	c.refuses(install+rootImage(t)+" --tag v1", 8, "not a container image")

	two := layoutOf(t, good, containerOf(t, "arm64", bootable(armKernel)))
	c.refuses(install+two, 8, "2 images", `--tag one of ["v1" "v2"]`)
	c.refuses(install+two+" --tag v3", 8, `no image "v3"`)
	contains(t, c.Run(install+two+" --tag v2"), "(aarch64, diskless)")

	// Each part in turn is changed, and then missing.
	saved := layoutOf(t, good)
	parts, _ := filepath.Glob(filepath.Join(saved, "blobs/sha256/*"))
	equal(t, len(parts), 3)
	for _, part := range parts {
		whole := harness.ReadFile(t, part)
		code := 8
		if strings.Contains(whole, "a kernel") {
			code = 1
		}
		must(t, os.WriteFile(part, []byte(strings.NewReplacer("a kernel", "A kernel", `"schemaVersion":2`, `"schemaVersion":3`, "amd64", "arm64").Replace(whole)), 0o644))
		c.refuses(install+saved, code, filepath.Base(part), "does not match")
		must(t, os.Remove(part))
		c.refuses(install+saved, code, "lacks its file")
		must(t, os.WriteFile(part, []byte(whole), 0o644))
	}
	c.refuses(install+file(t, strings.Replace(harness.ReadFile(t, savedByDocker(t, good)), "a kernel", "A kernel", 1)), 1, "does not match")
}

func TestARegistryGivesThePlatformThatIsAskedForAndLearnsTheOnlyLogin(t *testing.T) {
	const password, token = "hunter2", "opensesame"
	var guarded, damaging atomic.Bool
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, given, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && given == password:
			_, _ = fmt.Fprintf(w, `{"token": %q}`, token)
		case guarded.Load() && r.Header.Get("Authorization") != "Bearer "+token:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			http.Error(w, "refusing "+given, http.StatusUnauthorized)
		default:
			answer := httptest.NewRecorder()
			images.ServeHTTP(answer, r)
			for key, values := range answer.Header() {
				w.Header()[key] = values
			}
			w.WriteHeader(answer.Code)
			body := answer.Body.String()
			if damaging.Load() {
				body = strings.Replace(body, "which", "WHICH", 1)
			}
			_, _ = io.WriteString(w, body)
		}
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	offer := func(system, arch, kernel string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: containerOf(t, arch, bootable(kernel), []string{"which=" + arch}), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: system, Architecture: arch}}}
	}
	index := mutate.AppendManifests(empty.Index, offer("unknown", "unknown", ""), offer("linux", "arm64", armKernel), offer("linux", "amd64", ""))
	tag, err := name.NewTag(host + "/hpc/compute:9")
	must(t, err)
	must(t, remote.WriteIndex(tag, index))
	digest, err := index.Digest()
	must(t, err)
	guarded.Store(true)

	c, home := newCluster(t, rootImage(t)), t.TempDir()
	c.Run("stop")
	c.Env = append(c.Env, "HOME="+home, "XDG_RUNTIME_DIR="+home, "XDG_CONFIG_HOME=", "DOCKER_CONFIG=", "REGISTRY_AUTH_FILE=")
	logIn := func(file, place, secret string) {
		login := base64.StdEncoding.EncodeToString([]byte("admin:" + secret))
		must(t, rack.WriteFiles(home, map[string]string{file: fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, cmp.Or(place, host), login)}))
	}
	install := "install-os-kit --force --media docker://" + host + "/hpc/compute"
	c.refuses(install+":9", 4, "refuses access", "podman login "+host)
	logIn(".docker/config.json", "", password+"3")
	c.refuses(install+":9", 4, "refuses access")
	must(t, rack.WriteFiles(home, map[string]string{".docker/config.json": password}))
	c.refuses(install+":9", 4, ".docker/config.json", "log in again")
	logIn(".docker/config.json", "", password)
	contains(t, c.Run(install+":9 --arch aarch64"), "(aarch64, diskless)")

	logIn(".docker/config.json", "localhost:1", "of another registry")
	logIn("containers/auth.json", host+"/hpc", password)
	c.Run(install + "@" + digest.String() + " --arch x86_64")
	machine := c.add(1)
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, harness.ReadFile(t, machine.Root(), "which"), "amd64")

	c.refuses(install+":10", 4, "no such image")
	c.refuses(install+":9 --tag 9", 8, "leave --tag out")
	c.refuses("install-os-kit --media docker://"+host+"/UPPER", 8, "docker://HOST/NAME:TAG")
	c.refuses("install-os-kit --media docker://admin:"+password+"@"+host+"/hpc/compute", 8, "cannot hold a user name or password")
	damaging.Store(true)
	c.refuses(install+":9", 1, "layer 2", "checksum")
	told := c.everything() + c.Run("events --no-follow") + harness.ReadFile(t, c.Root.Log()) + harness.ReadFile(t, c.Root.Store())
	for _, secret := range []string{password, token, base64.StdEncoding.EncodeToString([]byte("admin:" + password))} {
		if strings.Contains(told, secret) {
			t.Errorf("%s has leaked", secret)
		}
	}
}

func TestTheKernelMayBeAHardLinkIntoAStoreOfObjects(t *testing.T) {
	image := containerOf(t, "amd64", []string{".dockerenv=", "sysroot/objects/a=kernel", "sysroot/objects/b=ID=linked\nVERSION_ID=9\n"},
		[]string{"sbin/init=init", "usr/lib/modules/1.0/vmlinuz=>sysroot/objects/a", "usr/lib/os-release=>sysroot/objects/b"})
	c := newInstaller(t)
	contains(t, c.Run("install-os-kit --media "+layoutOf(t, image)), "[linked-9-0]")
	equal(t, harness.ReadFile(t, c.newestFile("vmlinuz")), "kernel")
}
