package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/google/renameio/v2"

	"cluster/tortuga/engine/api"
)

// system is the folder of a node's root. Links in it, absolute ones too, lead
// to where they will once it is the root, and never outside.
type system string

// place makes the folder of a file, and returns the file's path without following it.
func (s system) place(name string, folderMode fs.FileMode) (string, error) {
	dir, err := securejoin.SecureJoin(filepath.Clean(string(s)), filepath.Dir(name))
	if err != nil {
		return "", err
	}
	err = errors.Join(os.MkdirAll(filepath.Dir(dir), 0o755), os.MkdirAll(dir, folderMode))
	return filepath.Join(dir, filepath.Base(name)), err
}

func (s system) read(name string) ([]byte, error) {
	path, err := securejoin.SecureJoin(filepath.Clean(string(s)), name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// replace swaps a file in whole. It also replaces a link, such as the one that
// systemd-resolved makes of resolv.conf.
func (s system) replace(name string, data []byte, mode fs.FileMode) error {
	path, err := s.place(name, 0o755)
	if err != nil {
		return err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode() == mode {
		if current, err := os.ReadFile(path); err == nil && bytes.Equal(current, data) {
			return nil
		}
	}
	return renameio.WriteFile(path, data, mode, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
}

const (
	blockStart = "# Tortuga rewrites the lines from here\n"
	blockEnd   = "# to here.\n"
)

// replaceBlock owns the marked lines of a file and keeps all others. They come
// first, because the first match in /etc/hosts wins.
func (s system) replaceBlock(name string, lines []string, otherwise string, mode fs.FileMode) error {
	current, err := s.read(name)
	if errors.Is(err, fs.ErrNotExist) {
		current = []byte(otherwise)
	} else if err != nil {
		return err
	}
	others := string(current)
	if before, marked, found := strings.Cut(others, blockStart); found {
		if _, after, closed := strings.Cut(marked, blockEnd); closed {
			others = before + after
		}
	}
	return s.replace(name, []byte(blockStart+strings.Join(lines, "\n")+"\n"+blockEnd+others), mode)
}

func (s system) writeConfig(config api.NodeConfig) error {
	const keys = "root/.ssh/authorized_keys"
	_, err := s.place(keys, 0o700)
	err = errors.Join(err,
		s.replace("etc/hostname", []byte(config.HostName+"\n"), 0o644),
		s.replaceBlock("etc/hosts", config.Hosts, "127.0.0.1 localhost\n::1 localhost\n", 0o644),
		s.replaceBlock(keys, config.AuthorizedKeys, "", 0o600),
	)
	if config.NameServer.IsValid() {
		err = errors.Join(err, s.replace("etc/resolv.conf", fmt.Appendf(nil, "search %s\nnameserver %s\n", config.Search, config.NameServer), 0o644))
	}
	for _, file := range config.Files {
		err = errors.Join(err, s.replace(file.Path, file.Data, fs.FileMode(file.Mode)))
	}
	return err
}
