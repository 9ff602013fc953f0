package repo

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"cluster/tortuga/engine/kits/media"
)

// proxy opens a mirror's file through the cache in dir. Nodes that ask at the
// same time share one download, and a cached file outlasts a mirror that is down.
func (s *Server) proxy(mirror, dir, name string) (io.ReadSeekCloser, error) {
	cached := filepath.Join(dir, name)
	s.mu.Lock()
	running := s.downloads[cached]
	info, _ := os.Stat(cached)
	if running == nil && (info == nil || !info.IsDir() && !neverChanges(name)) {
		running = newTransfer()
		s.downloads[cached] = running
		go func() {
			err := s.download(mirror, name, cached, running)
			s.mu.Lock()
			delete(s.downloads, cached)
			s.mu.Unlock()
			running.finish(err)
		}()
	}
	s.mu.Unlock()
	if running != nil {
		arriving, err := running.open()
		if arriving != nil || err != nil && info == nil {
			return arriving, err
		}
	}
	return openRegular(dir, name)
}

// neverChanges is true of files whose name holds their version or hash.
func neverChanges(name string) bool {
	extension := path.Ext(name)
	return extension == ".rpm" || extension == ".deb" || extension == ".udeb" || strings.Contains(name, "/by-hash/")
}

func (s *Server) download(mirror, name, cached string, shared *transfer) error {
	address, err := url.Parse(mirror)
	if err != nil {
		return err
	}
	address.Path, address.RawPath = path.Join("/", address.Path, name), ""
	header := http.Header{}
	if info, err := os.Stat(cached); err == nil {
		header.Set("If-Modified-Since", info.ModTime().UTC().Format(http.TimeFormat))
	}
	response, err := media.Get(s.lifetime, address, header)
	if err != nil {
		return fmt.Errorf("fetching %s: %w", address, err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotModified:
		return nil
	case strings.HasSuffix(response.Request.URL.Path, "/") || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return fs.ErrNotExist // a folder's listing would take the folder's place in the cache
	}
	if err := os.MkdirAll(filepath.Dir(cached), 0o755); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(cached, renameio.WithTempDir(filepath.Dir(cached)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := shared.fill(file.File, response.Body, response.ContentLength); err != nil {
		return err
	}
	// The copy takes the mirror's date. Without one, it is always fetched again.
	modified, err := http.ParseTime(response.Header.Get("Last-Modified"))
	if err != nil {
		modified = time.Unix(1, 0)
	}
	if err := os.Chtimes(file.Name(), modified, modified); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
