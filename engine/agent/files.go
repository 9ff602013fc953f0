package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"cluster/tortuga/engine/api"
)

// writeConfig writes the node's settings under a root, which no link can lead out of.
func writeConfig(dir string, config api.NodeConfig) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = errors.Join(
		replace(root, "etc/hostname", []byte(config.HostName+"\n"), 0o644),
		replaceBlock(root, "etc/hosts", config.Hosts, "127.0.0.1 localhost\n::1 localhost\n", 0o644),
		root.MkdirAll("root/.ssh", 0o700),
		replaceBlock(root, "root/.ssh/authorized_keys", config.AuthorizedKeys, "", 0o600),
	)
	if config.NameServer.IsValid() {
		err = errors.Join(err, replace(root, "etc/resolv.conf", fmt.Appendf(nil, "search %s\nnameserver %s\n", config.Search, config.NameServer), 0o644))
	}
	for _, file := range config.Files {
		err = errors.Join(err, replace(root, file.Path, file.Data, fs.FileMode(file.Mode)))
	}
	return err
}

// replace swaps a file in whole. It also replaces a link, such as the one that
// systemd-resolved makes of resolv.conf.
func replace(root *os.Root, name string, data []byte, mode fs.FileMode) error {
	if current, err := root.ReadFile(name); err == nil && string(current) == string(data) {
		return nil
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name+".tortuga", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(name+".tortuga", name)
}

const (
	blockStart = "# Tortuga rewrites the lines from here\n"
	blockEnd   = "# to here.\n"
)

// replaceBlock owns the marked lines of a file and keeps all others. They come
// first, because the first match in /etc/hosts wins.
func replaceBlock(root *os.Root, name string, lines []string, otherwise string, mode fs.FileMode) error {
	current, err := root.ReadFile(name)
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
	return replace(root, name, []byte(blockStart+strings.Join(lines, "\n")+"\n"+blockEnd+others), mode)
}
