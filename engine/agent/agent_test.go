package agent

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADownloadResumesAndPassesOnNoWrongByte(t *testing.T) {
	data := make([]byte, 3*model.ChunkSize+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	image := api.Image{Manifest: model.Manifest{Size: int64(len(data))}}
	for chunk := range slices.Chunk(data, model.ChunkSize) {
		sum := sha256.Sum256(chunk)
		image.Manifest.Hashes = append(image.Manifest.Hashes, sum[:])
	}
	ranges := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ranges <- r.Header.Get("Range")
		served := bytes.Clone(data)
		switch len(ranges) {
		case 1: // breaks off in the second chunk
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(data[:model.ChunkSize+9])
			return
		case 2:
			served[2*model.ChunkSize] ^= 1
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(served))
	}))
	defer server.Close()
	image.URL = server.URL
	var got []byte
	source := &download{web: server.Client(), image: image, course: &course{}}
	must(t, source.run(t.Context(), func(_ context.Context, chunk []byte) error { got = append(got, chunk...); return nil }))
	if asked := fmt.Sprint(<-ranges, <-ranges, <-ranges); !bytes.Equal(got, data) || asked != "bytes=0-bytes=262144-bytes=524288-" {
		t.Errorf("got %d bytes by asking for %s", len(got), asked)
	}
}

func TestAnImageCannotWriteOutsideItsRoot(t *testing.T) {
	outside := t.TempDir()
	for _, entries := range [][]tar.Header{
		{{Name: "../" + filepath.Base(outside) + "/x"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "link/x"}},
		{{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside + "/x"}, {Name: "link"}},
		{{Name: "pipe", Typeflag: tar.TypeFifo}, {Name: "pipe/x"}}, // opening it would wait for ever
		{{Name: "pipe", Typeflag: tar.TypeFifo}, {Name: "x", Typeflag: tar.TypeLink, Linkname: "pipe/x"}},
	} {
		var image bytes.Buffer
		compressed, _ := zstd.NewWriter(&image)
		archive := tar.NewWriter(compressed)
		for _, entry := range entries {
			must(t, archive.WriteHeader(&entry))
		}
		must(t, archive.Close())
		must(t, compressed.Close())
		_ = unpack(&image, t.TempDir())
		if written, _ := os.ReadDir(outside); len(written) > 0 {
			t.Fatalf("%v wrote outside", entries)
		}
	}
}

// machine is a made-up /sys and /run.
type machine struct {
	t *testing.T
	Disks
}

func (m machine) write(name, content string) {
	must(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	must(m.t, os.WriteFile(m.path(name), []byte(content+"\n"), 0o644))
}

func newMachine(t *testing.T, places map[string]string) machine {
	m := machine{t, Disks(t.TempDir())}
	m.write("sys/block/loop0/size", "8")
	for name, place := range places {
		m.write(filepath.Join("sys/devices", place, name, "device/model"), "")
		must(t, os.Symlink(filepath.Join("../devices", place, name), m.path("sys/block", name)))
	}
	return m
}

func TestDisksAreNumberedByTheirPlaceOnTheBus(t *testing.T) {
	const sata = "pci0000:00/0000:00:17.0/"
	m := newMachine(t, map[string]string{
		"sdb": sata + "ata2", "sda": sata + "ata10", "sdg": "pci0000:00/0000:00:1f.2/ata1", "sdf": "pci0000:17/0000:17:00.0/host0",
		"nvme1n1": "virtual/nvme-subsystem/nvme-subsys1", "nvme0n1": "pci0000:85/0000:85:00.0/nvme/nvme0",
		"sdc": "pci0000:00/0000:00:14.0/usb1", "sdd": sata + "ata1", "sr0": sata + "ata3", "sde": "pci0000:00/0000:00:02.0/rport-1",
	})
	m.write("sys/block/sdd/removable", "1")
	m.write("sys/devices/pci0000:3a/0000:3a:00.0/nvme/nvme1/model", "")
	must(t, os.Symlink("../../../pci0000:3a/0000:3a:00.0/nvme/nvme1", m.path("sys/devices/virtual/nvme-subsystem/nvme-subsys1/nvme1")))
	if got, want := fmt.Sprint(m.Fixed()), "[sdb sda sdg sdf nvme1n1 nvme0n1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := m.Nth(7); err == nil {
		t.Error("found a seventh disk")
	}
	if !m.holdsData("sda") {
		t.Error("a disk that cannot be read counts as blank")
	}
}

func TestAPartitionIsPreservedOnlyWhenItIsCertain(t *testing.T) {
	const refused = "refused"
	for partitions, want := range map[string]string{
		"":                                   "",
		"vfat/ ext4/root swap/swap":          "",
		"vfat/ ext4/root swap/swap xfs/data": "sda4",
		"vfat/ swap/swap xfs/root":           "",
		"ext4/root swap/ xfs/":               "sda3",
		"vfat/ xfs/ xfs/ xfs/":               refused,
		"/ ext4/root":                        "",
		"ext4/ swap/ ext4/":                  refused,
		"vfat/ ext4/root swap/swap xfs/old":  refused,
	} {
		m := newMachine(t, map[string]string{"sda": "ata1", "sdb": "ata2"})
		for i, partition := range strings.Fields(partitions) {
			fsType, label, _ := strings.Cut(partition, "/")
			number := fmt.Sprint(i + 1)
			m.write("sys/block/sda/sda"+number+"/partition", number)
			m.write("sys/block/sda/sda"+number+"/dev", "8:"+number)
			m.write("run/udev/data/b8:"+number, "E:ID_FS_TYPE="+fsType+"\nE:ID_FS_LABEL="+label)
		}
		data := Preserved{Disk: "sda", Number: 3, Label: "data", FSType: "xfs", Layout: []string{"root", "swap", "data"}}
		got, err := m.Find(data)
		if err != nil {
			got = refused
		}
		data.Disk = "sdb"
		if _, err := m.Find(data); got != want || (err != nil) != strings.Contains(partitions, "data") {
			t.Errorf("%q: got %q, want %q; on the other disk, %v", partitions, got, want, err)
		}
	}
}
