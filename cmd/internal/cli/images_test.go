package cli_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// edition is an image whose kernel and root both tell which it is.
func edition(t testing.TB, word string) string {
	return file(t, string(tarOf(t, append(bootable(word), "edition="+word)...)))
}

// midBoot boots a machine, and calls a function once it has its script or, if late, its kernel.
// It returns the editions of the kernel and the root that it got.
func (c *cluster) midBoot(machine *rack.Machine, late bool, meanwhile func()) (string, error) {
	c.Helper()
	must(c.TB, os.RemoveAll(machine.Dir))
	script := c.netBoot(machine)
	if !late {
		meanwhile()
	}
	kernel, err := machine.Fetch(c.ctx(), script, script.Kernel)
	if err != nil {
		return "", err
	}
	join := c.joinOf(machine, script)
	if late {
		meanwhile()
	}
	if err := agent.PrepareRoot(c.ctx(), join, agent.Sandbox(machine.Root()), machine.Web()); err != nil {
		return "", err
	}
	return string(kernel) + " " + harness.ReadFile(c.TB, machine.Root(), "edition"), nil
}

func (c *cluster) bootsEdition(machine *rack.Machine, word string) {
	c.Helper()
	got, err := c.midBoot(machine, false, func() {})
	must(c.TB, err)
	equal(c.TB, got, word+" "+word)
}

// versions lists each as "VERSION:PROFILES:PINNED:RUNNING".
func (c *cluster) versions() string {
	var list []string
	for _, image := range harness.Decode[[]api.ImageVersion](c.Installer, "get-image-list") {
		list = append(list, fmt.Sprintf("%d:%s:%s:%s", image.Version, strings.Join(image.Profiles, ","), image.Pinned, image.Running))
	}
	return strings.Join(list, " ")
}

func TestNodesKeepTheirVersionOfAnImageUntilTheyAreMoved(t *testing.T) {
	c := newCluster(t, edition(t, "one"))
	first, second := c.add(1), c.add(2)
	contains(t, c.Run("install-os-kit --media "+edition(t, "two")), "version 2")
	c.bootsEdition(first, "one")
	c.Run("set-image-version latest --node n2")
	c.bootsEdition(second, "two")
	equal(t, c.versions(), "1:compute::n1 2::n2:n2")

	// "latest" is a version, not a wish to follow.
	c.Run("install-os-kit --media " + edition(t, "three"))
	c.bootsEdition(second, "two")
	c.Run("set-image-version 3 --software-profile compute")
	c.Run("create-software-profile newer")
	c.crash()
	equal(t, c.versions(), "1:::n1 2::n2:n2 3:compute,newer::")
	c.bootsEdition(first, "three")
	c.bootsEdition(second, "two")

	const remove = "delete-image-version simulated-1-x86_64 "
	contains(t, c.Try(remove+"2").Err, "n2", "set-image-version")
	contains(t, c.Try(remove+"3").Err, "compute", "set-image-version")
	contains(t, c.Try("set-image-version 9 --node n1").Err, "version 9")
	contains(t, c.Try("set-image-version profile --software-profile compute").Err, "not a version")
	c.Run("set-image-version profile --node n2")
	c.Run(remove + "2")

	c.Run("install-os-kit --force --media " + edition(t, "four"))
	c.bootsEdition(second, "four")
	c.Run("set-image-version 1 --software-profile compute")
	c.bootsEdition(first, "one")
	equal(t, c.versions(), "1:compute::n1 4:newer::n2")
	folders := func() int { kits, _ := os.ReadDir(filepath.Join(c.Root.Depot(), "os")); return len(kits) }
	equal(t, folders(), 2)

	for _, line := range []string{"delete-node n1,n2", "delete-software-profile newer", "delete-software-profile compute", "delete-kit simulated"} {
		c.Run(line)
	}
	equal(t, folders(), 0)
}

func TestABootEndsWithTheVersionThatItBeganWith(t *testing.T) {
	c := newCluster(t, edition(t, "one"))
	machine := c.add(1)
	c.Run("install-os-kit --media " + edition(t, "two"))
	for _, late := range []bool{false, true} {
		for _, whose := range []string{"--software-profile compute", "--node n1"} {
			c.Run("set-image-version profile --node n1")
			c.Run("set-image-version 1 --software-profile compute")
			got, err := c.midBoot(machine, late, func() { c.Run("set-image-version 2 " + whose) })
			must(t, err)
			equal(t, got, "one one")
			c.bootsEdition(machine, "two")
		}
	}
	// With its version gone, it must not put another's modules under its kernel.
	for _, late := range []bool{false, true} {
		word := fmt.Sprint("replaced-", late)
		if got, err := c.midBoot(machine, late, func() { c.Run("install-os-kit --force --media " + edition(t, word)) }); err == nil && got != word+" "+word {
			t.Errorf("it booted the kernel and root %q", got)
		}
		c.bootsEdition(machine, word)
	}
}

// newestFile is the path of a file of the kit that was imported last.
func (c *cluster) newestFile(name string) string {
	files, _ := filepath.Glob(filepath.Join(c.Root.Depot(), "os/*", name))
	return slices.MaxFunc(files, func(a, b string) int {
		first, _ := os.Stat(a)
		second, _ := os.Stat(b)
		return first.ModTime().Compare(second.ModTime())
	})
}

// Holes stand in for content, so this takes almost no disk.
func TestImagesWorkPastFourGibibytes(t *testing.T) {
	const huge = 1<<32 + model.ChunkSize
	image := rootImage(t)
	must(t, rack.WriteFiles(image, map[string]string{"a-huge-file": ""}))
	must(t, os.Truncate(filepath.Join(image, "a-huge-file"), huge))
	c := newCluster(t, image)
	var manifest model.Manifest
	must(t, json.Unmarshal([]byte(harness.ReadFile(t, c.newestFile("manifest.json"))), &manifest))
	equal(t, manifest.Unpacked > huge, true)
	stream, err := zstd.NewReader(strings.NewReader(harness.ReadFile(t, c.newestFile("root.tar.zst"))))
	must(t, err)
	defer stream.Close()
	sizes := map[string]int64{}
	for archive := tar.NewReader(stream); sizes["sbin/init"] == 0; {
		header, err := archive.Next()
		must(t, err)
		sizes[header.Name] = header.Size
	}
	equal(t, sizes["a-huge-file"], huge)

	// A small root is moved past 4 GiB, behind frames that zstd skips.
	c.Run("install-os-kit --force --media " + edition(t, "far"))
	small := harness.ReadFile(t, c.newestFile("root.tar.zst"))
	root, err := os.Create(c.newestFile("root.tar.zst"))
	must(t, err)
	const frame, frames, skippable = 1 << 30, 4, 0x184D2A50
	first, hole := make([]byte, model.ChunkSize), sha256.Sum256(make([]byte, model.ChunkSize))
	binary.LittleEndian.PutUint64(first, (frame-8)<<32|skippable)
	manifest = model.Manifest{Size: frames*frame + int64(len(small)), Hashes: slices.Repeat([][]byte{hole[:]}, frames*frame/model.ChunkSize+1)}
	for n, content := range append(slices.Repeat([][]byte{first}, frames), []byte(small)) {
		_, err := root.WriteAt(content, int64(n)*frame)
		must(t, err)
		manifest.Hashes[n*frame/model.ChunkSize] = new(sha256.Sum256(content))[:]
	}
	must(t, root.Close())
	data, _ := json.Marshal(manifest)
	must(t, os.WriteFile(c.newestFile("manifest.json"), data, 0o600))
	c.bootsEdition(c.add(1), "far")
}

// kernelModule has only what an import reads.
func kernelModule(t testing.TB, info ...string) string {
	const names, headerSize, sectionSize = "\x00.shstrtab\x00.modinfo\x00", 64, 64
	text, start := strings.Join(info, "\x00"), uint64(headerSize+3*sectionSize)
	header := elf.Header64{Machine: uint16(elf.EM_X86_64), Version: 1, Shoff: headerSize, Shentsize: sectionSize, Shnum: 3, Shstrndx: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	var module bytes.Buffer
	must(t, binary.Write(&module, binary.LittleEndian, header))
	must(t, binary.Write(&module, binary.LittleEndian, []elf.Section64{{},
		{Name: 1, Type: uint32(elf.SHT_STRTAB), Off: start, Size: uint64(len(names))},
		{Name: 11, Type: uint32(elf.SHT_PROGBITS), Off: start + uint64(len(names)), Size: uint64(len(text))}}))
	return module.String() + names + text
}

func TestTheInitramfsHasInfiniBandDrivers(t *testing.T) {
	image := rootImage(t)
	must(t, rack.WriteFiles(filepath.Join(image, "lib/modules/1.0"), map[string]string{
		"kernel/drivers/infiniband/ulp/ipoib/ib_ipoib.ko": kernelModule(t, "depends=ib_core"),
		"kernel/drivers/infiniband/core/ib_core.ko":       kernelModule(t),
		"kernel/drivers/infiniband/ulp/srp/ib_srp.ko":     kernelModule(t),
		"updates/dkms/mlx5_ib.ko":                         kernelModule(t, "depends=mlx5_core,ib_core"),
		"updates/dkms/mlx5_core.ko":                       kernelModule(t),
	}))
	c := newCluster(t, image)
	machine := c.add(1)
	files, err := machine.LoadKernel(c.ctx(), c.netBoot(machine))
	must(t, err)
	var drivers map[string]model.Driver
	must(t, json.Unmarshal(files[model.DriverIndex], &drivers))
	equal(t, fmt.Sprint(slices.Sorted(maps.Keys(drivers))), "[ib_core ib_ipoib mlx5_core mlx5_ib]")
}

func TestEachFormOfAnArm64KernelIsRecognised(t *testing.T) {
	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	_, err := io.WriteString(compressor, armKernel)
	must(t, err)
	must(t, compressor.Close())
	unpacksItself := "MZ\x00\x00zimg" + strings.Repeat("\x00", 0x3c-8) + "\x40\x00\x00\x00PE\x00\x00\x64\xaa"
	c := newInstaller(t)
	for _, kernel := range []struct{ name, has, served string }{
		{"boot/Image-1.0", armKernel, armKernel},
		{"boot/vmlinuz-1.0", zipped.String(), armKernel},
		{"lib/modules/1.0/vmlinuz", unpacksItself, unpacksItself},
	} {
		image := folder(t, map[string]string{"sbin/init": "", "lib/modules/1.0/modules.builtin": "", kernel.name: kernel.has})
		contains(t, c.Run("install-os-kit --force --media "+image), "(aarch64, diskless)")
		equal(t, harness.ReadFile(t, c.newestFile("vmlinuz")), kernel.served)
	}
}

func TestATarMayReachItsFoldersThroughAbsoluteLinks(t *testing.T) {
	c := newCluster(t, file(t, string(tarOf(t, append(bootable(""), "x/real/", "x/link->/x/real", "x/link/a=1", "x/b=>x/link/a", "x/b=>x/b")...))))
	machine := c.add(1)
	must(t, machine.BootDiskless(c.ctx()))
	equal(t, treeOf(t, filepath.Join(machine.Root(), "x")), "b=1 link->/x/real real/ real/a=1")
}
