// Package image turns a root file system into what a diskless node boots: the
// kernel, an initramfs of network drivers, and the compressed root with its manifest.
package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"cluster/tortuga/engine/kits/media"
	"cluster/tortuga/store/model"
)

// The files in a kit's folder. Installer kits have the first two as well.
const (
	KernelFile   = "vmlinuz"
	InitrdFile   = "initrd.img"
	RootFile     = "root.tar.zst"
	ManifestFile = "manifest.json"
)

// Build reads the medium once and fills dir.
func Build(ctx context.Context, medium media.Medium, dir, scratch string, meter *media.Meter) (*model.OSKit, error) {
	files := &tree{scratch: scratch, entries: map[string]entry{".": {kind: tar.TypeDir}}}
	unpacked, err := compress(ctx, medium, filepath.Join(dir, RootFile), files, meter)
	if err != nil {
		return nil, err
	}
	kernel, modules, err := findBootFiles(files, medium.Name)
	if err != nil {
		return nil, err
	}
	meter.Start("collecting network drivers", 0)
	if err := os.Link(files.entries[kernel].copy, filepath.Join(dir, KernelFile)); err != nil {
		return nil, err
	}
	kit := describe(files)
	if kit.Arch, err = writeDrivers(files, modules, filepath.Join(dir, InitrdFile)); err != nil {
		return nil, err
	}
	return kit, writeManifest(dir, unpacked)
}

func compress(ctx context.Context, medium media.Medium, to string, files *tree, meter *media.Meter) (unpacked int64, err error) {
	file, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	compressed, err := zstd.NewWriter(file)
	if err != nil {
		return 0, err
	}
	archive := tar.NewWriter(compressed)
	err = medium.Walk(ctx, meter, "compressing", func(header *tar.Header, content io.Reader) error {
		const page = 4096
		unpacked += (header.Size + page - 1) / page * page
		header.Format = tar.FormatUnknown // let the writer choose one that fits
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		return files.add(header, content, archive)
	})
	if err == nil {
		err = archive.Close()
	}
	return unpacked, errors.Join(err, compressed.Close())
}

// findBootFiles picks the newest kernel that has modules.
func findBootFiles(files *tree, name string) (kernel, modules string, err error) {
	refuse := func(lack string) error {
		return model.Errorf(model.InvalidArgument, "The root image [%s] %s", name, lack)
	}
	if files.first("sbin/init") == "" && files.resolve("etc") == "" {
		return "", "", media.Unknown(name)
	}
	if files.first("sbin/init") == "" {
		return "", "", refuse("has no /sbin/init; install an init in it, such as systemd-sysv on Debian or systemd on Red Hat")
	}
	base := cmp.Or(files.resolve("lib/modules"), "usr/lib/modules")
	versions := slices.DeleteFunc(files.under(base), func(name string) bool {
		return files.entries[base+"/"+name].kind != tar.TypeDir || strings.Contains(name, "/")
	})
	slices.SortFunc(versions, model.CompareNames)
	for _, version := range slices.Backward(versions) {
		places := []string{"boot/vmlinuz-" + version, base + "/" + version + "/vmlinuz"}
		if len(versions) == 1 {
			places = append(places, "boot/vmlinuz", "boot/vmlinuz-linux", "boot/vmlinuz-lts", "boot/vmlinuz-virt")
		}
		if kernel = files.first(places...); files.entries[kernel].copy != "" {
			return kernel, base + "/" + version, nil
		}
	}
	return "", "", refuse("has no kernel /boot/vmlinuz-VERSION with modules in /lib/modules/VERSION; install a kernel package in it, such as linux-image-amd64 on Debian or kernel on Red Hat")
}

func describe(files *tree) *model.OSKit {
	text, _ := files.read(files.first("etc/os-release", "usr/lib/os-release")) // an image need not have one
	field := func(key string) string {
		for line := range strings.Lines(string(text)) {
			if value, found := strings.CutPrefix(line, key+"="); found {
				return strings.Trim(value, "\"' \r\n")
			}
		}
		return ""
	}
	return &model.OSKit{Method: model.Diskless, OS: cmp.Or(field("ID"), "linux"), Version: cmp.Or(field("VERSION_ID"), field("VERSION_CODENAME"), "0")}
}

func writeManifest(dir string, unpacked int64) error {
	file, err := os.Open(filepath.Join(dir, RootFile))
	if err != nil {
		return err
	}
	defer file.Close()
	manifest := model.Manifest{Unpacked: unpacked}
	for chunk := make([]byte, model.ChunkSize); ; {
		n, err := io.ReadFull(file, chunk)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		sum := sha256.Sum256(chunk[:n])
		manifest.Hashes, manifest.Size = append(manifest.Hashes, sum[:]), manifest.Size+int64(n)
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ManifestFile), data, 0o600)
}
