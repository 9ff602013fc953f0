package rack

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"

	"cluster/tortuga/engine/api"
)

// Simulated machines fetch and check these files but never execute them.

// WriteFiles writes each file at its path under dir.
func WriteFiles(dir string, files map[string]string) (err error) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755))
	}
	return err
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

// WriteLoaders writes stand-ins for x86 iPXE, of the real sizes.
func WriteLoaders(dir string) error {
	return WriteFiles(dir, map[string]string{"undionly.kpxe": noise(74_000), "snponly.efi": noise(174_000)})
}

// WriteImage writes a small root image that spans several chunks.
func WriteImage(dir string) error {
	return WriteFiles(dir, map[string]string{
		"etc/os-release":                  "ID=simulated\nVERSION_ID=1\n",
		"boot/vmlinuz-1.0":                noise(16_000),
		"lib/modules/1.0/modules.builtin": "",
		"sbin/init":                       noise(300_000),
	})
}

// PadImage makes such an image larger.
func PadImage(dir string, size int) error {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return WriteFiles(dir, map[string]string{"usr/share/padding": string(data)})
}

// WriteAgent writes a stand-in for both architectures' agents: the header of a static program.
func WriteAgent(dir string) error {
	header := elf.Header64{Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG+string([]byte{byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)}))
	program, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		return err
	}
	return WriteFiles(dir, map[string]string{api.AgentFile: string(program), api.AgentFile + "-amd64": string(program)})
}
