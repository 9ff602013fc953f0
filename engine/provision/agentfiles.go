package provision

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/engine/kits/image"
	"cluster/tortuga/store"
	"cluster/tortuga/store/model"
)

// agentFiles finds the agent beside the engine, and packs it for an initramfs.
type agentFiles struct {
	dir, cache string
	packing    sync.Mutex
	// hashes are by path and date.
	hashes sync.Map
}

func (a *agentFiles) executable(arch model.Arch) (string, error) {
	path := filepath.Join(a.dir, api.AgentFile)
	if arch.Debian() != runtime.GOARCH {
		path += "-" + arch.Debian()
	}
	if problem := checkStatic(path); problem != nil {
		return "", fmt.Errorf("%s nodes cannot boot, because their agent %s; build it with 'CGO_ENABLED=0 GOARCH=%s go build -o %s ./cmd/tortuga-agent'",
			arch, problem.Error(), arch.Debian(), path)
	}
	return path, nil
}

// hash is empty if there is no agent for the architecture.
func (a *agentFiles) hash(arch model.Arch) string {
	path, err := a.executable(arch)
	info, statErr := os.Stat(path)
	if err != nil || statErr != nil {
		return ""
	}
	key := fmt.Sprint(path, info.ModTime(), info.Size())
	hash, known := a.hashes.Load(key)
	if !known {
		program, err := os.ReadFile(path)
		if err != nil {
			return ""
		}
		hash, _ = a.hashes.LoadOrStore(key, api.Hash(program))
	}
	return hash.(string)
}

// Program is the path of the agent for a machine.
func (p *Provisioner) Program(in api.Platform) (string, error) {
	arch, err := model.ParseArch(in.Arch)
	if err != nil || p.agents.hash(arch) == "" {
		return "", model.Errorf(model.FileMissing, "The installer has no agent for %q; 'task build' makes those for x86_64 and aarch64", model.Clip(in.Arch, 20))
	}
	return p.agents.executable(arch)
}

// checkStatic matters because an initramfs has no C library.
func checkStatic(path string) error {
	program, err := elf.Open(path)
	if err != nil {
		return errors.New("is missing")
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return errors.New("is not statically linked")
	}
	return nil
}

// initrd packs the agent again whenever the executable's date changes.
func (a *agentFiles) initrd(arch model.Arch) (string, error) {
	source, err := a.executable(arch)
	if err != nil {
		return "", err
	}
	a.packing.Lock()
	defer a.packing.Unlock()
	built, err := os.Stat(source)
	if err != nil {
		return "", err
	}
	path := filepath.Join(a.cache, "agent-"+string(arch)+".img")
	if packed, err := os.Stat(path); err == nil && packed.ModTime().Equal(built.ModTime()) {
		return path, nil
	}
	program, err := os.ReadFile(source)
	if err != nil {
		return "", err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(a.cache))
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Cleanup() }()
	initrd := image.NewInitrd(file, gzip.DefaultCompression)
	initrd.Add(api.AgentFile, 0o755, program)
	if err := errors.Join(initrd.Close(), os.Chtimes(file.Name(), built.ModTime(), built.ModTime())); err != nil {
		return "", err
	}
	return path, file.CloseAtomicallyReplace()
}

// Warnings say which kits lack an agent or their files, and which of the actor's profiles their files.
func (p *Provisioner) Warnings(state *store.State) []string {
	warnings := []string{}
	if _, err := os.ReadFile(p.root.AuthorizedKeys()); err != nil && !errors.Is(err, os.ErrNotExist) {
		warnings = append(warnings, fmt.Sprintf("nodes keep the SSH keys that they have, and new ones get none (%v); make that a file that the engine can read", err))
	}
	for kit := range state.OSKits.All() {
		if _, err := p.agents.executable(kit.Arch); err != nil && !slices.Contains(warnings, err.Error()) {
			warnings = append(warnings, err.Error())
		}
		if _, err := os.Stat(kitFile(state, kit, image.KernelFile)); err != nil {
			warnings = append(warnings, fmt.Sprintf("kit %s has lost its files in %s; put them back, or run install-os-kit --force", kit.Spec(), kitFile(state, kit, "")))
		}
	}
	for profile := range state.HardwareProfiles.All() {
		if state.Actor.Holds(profile.ID) {
			warnings = append(warnings, p.missingFiles(profile, profile.BootFiles)...)
		}
	}
	for profile := range state.SoftwareProfiles.All() {
		if state.Actor.Holds(profile.ID) {
			warnings = append(warnings, p.missingFiles(profile, profile.BootFiles)...)
		}
	}
	return warnings
}
