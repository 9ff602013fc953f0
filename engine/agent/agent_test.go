package agent

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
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
	source := &download{ctx: t.Context(), web: server.Client(), image: image, progress: func(int) {}}
	defer source.close()
	got, err := io.ReadAll(source)
	must(t, err)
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

func TestDisksAreNumberedByBusAndPartitionsFoundByLabel(t *testing.T) {
	root := t.TempDir()
	write := func(name, content string) {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content+"\n"), 0o644))
	}
	write("sys/block/loop0/size", "8")
	for name, place := range map[string]string{"sda": "pci1/ata10", "sdb": "pci1/ata2", "sdc": "pci0/usb1", "sdd": "pci0/ata1", "sr0": "pci0/ata2", "sde": "pci0/rport-1"} {
		write(filepath.Join("sys/devices", place, name, "device/model"), "")
		must(t, os.Symlink(filepath.Join("../devices", place, name), filepath.Join(root, "sys/block", name)))
	}
	write("sys/block/sdd/removable", "1")
	for _, number := range []string{"1", "2", "3"} {
		write("sys/block/sdb/sdb"+number+"/partition", number)
		write("sys/block/sdb/sdb"+number+"/dev", "8:"+number)
	}
	write("run/udev/data/b8:3", "E:ID_FS_TYPE=xfs\nE:ID_FS_LABEL=data")

	disks := Disks(root)
	find := func(number int, label string) string {
		name, err := disks.Partition("sdb", number, label)
		must(t, err)
		return name
	}
	if _, err := disks.Partition("sda", 3, "data"); err == nil {
		t.Error("a partition to preserve that is on another disk was taken for absent")
	}
	got := fmt.Sprintf("%v %s %s %q", disks.Fixed(), find(2, "data"), find(2, "dat"), find(4, "other"))
	if want := `[sdb sda] sdb3 sdb2 ""`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := disks.Nth(3); err == nil {
		t.Error("found a third disk")
	}
	if !disks.holdsData("sda") {
		t.Error("a disk that cannot be read counts as blank")
	}
}
