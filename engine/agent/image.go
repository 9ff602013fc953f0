package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// fetchImage unpacks an image into root. The session need not have enrolled.
func (s *session) fetchImage(ctx context.Context, image api.Image, root string, web *http.Client) error {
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
	err := unpack(source, root)
	return cmp.Or(source.failure, err) // a broken download is no fault of the file it was in
}
