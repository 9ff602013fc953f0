package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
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
	if err := errors.Join(personalise(machine.Root(), staging), s.configure(ctx, machine)); err != nil {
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
func personalise(dir, staging string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	shared, err := fs.Glob(root.FS(), "etc/ssh/ssh_host_*")
	for _, name := range shared {
		err = errors.Join(err, root.Remove(name))
	}
	saved, readErr := os.ReadFile(filepath.Join(staging, credentialsFile))
	return errors.Join(err, readErr, replace(root, StateDir+"/"+credentialsFile, saved, 0o600), os.RemoveAll(staging))
}
