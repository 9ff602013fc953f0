package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// PrepareRoot enrols, fills the machine's empty root from the node's image and
// sets it up. The root is then ready for its init and for Run.
func PrepareRoot(ctx context.Context, join string, machine Machine, web *http.Client) error {
	// Outside the root for now, so that nothing in the image can replace them.
	staging := machine.Root() + ".state"
	s, err := openSession(ctx, staging, join)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.fetchImage(ctx, machine.Root(), web); err != nil {
		return s.fail(ctx, fmt.Errorf("fetching the root image: %w", err))
	}
	config, err := call(ctx, s, api.GetConfig, api.Platform{Arch: ownArch()})
	if err = cmp.Or(err, system(machine.Root()).personalise(staging)); err == nil {
		err, _ = apply(ctx, config, machine) // the service reports a faulty file, from a node that can be mended
	}
	if err != nil {
		return s.fail(ctx, err)
	}
	return nil
}

func (s *session) fetchImage(ctx context.Context, root string, web *http.Client) error {
	image, err := call(ctx, s, api.GetImage, api.None{})
	if err != nil {
		return err
	}
	var space unix.Statfs_t
	if err := errors.Join(os.MkdirAll(root, 0o755), unix.Statfs(root, &space)); err != nil {
		return err
	}
	if room := int64(space.Bavail) * space.Bsize; image.Manifest.Unpacked > room {
		return fmt.Errorf("it needs %d MB of memory and this node can give %d MB; use a smaller image", image.Manifest.Unpacked>>20, room>>20)
	}
	var reported time.Time
	source := &download{ctx: ctx, web: web, image: image, progress: func(percent int) {
		if percent == 100 || time.Since(reported) > 2*time.Second {
			reported = time.Now()
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			_, _ = api.Report.Call(ctx, s.client, api.Progress{Stage: model.StageImage, Detail: fmt.Sprintf("%d%%", percent)})
		}
	}}
	defer source.close()
	err = unpack(source, root)
	return cmp.Or(source.failure, err) // a broken download is no fault of the file it was in
}

// personalise moves the credentials in, and drops the SSH host keys that every
// node of the image would share.
func (s system) personalise(staging string) error {
	keys, err := s.place("etc/ssh/ssh_host_", 0o755)
	entries, listErr := os.ReadDir(filepath.Dir(keys))
	for _, entry := range entries {
		if path := filepath.Join(filepath.Dir(keys), entry.Name()); strings.HasPrefix(path, keys) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	saved, readErr := os.ReadFile(filepath.Join(staging, credentialsFile))
	return errors.Join(err, listErr, readErr, s.replace(StateDir+"/"+credentialsFile, saved, 0o600), os.RemoveAll(staging))
}
