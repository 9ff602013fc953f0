package agent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

const (
	// maxBadChunks allows for a flipped bit, but not for a wrong image.
	maxBadChunks = 3
	chunkTimeout = time.Minute
)

var (
	errBadChunk = errors.New("does not match its checksum")
	errRefused  = errors.New("the installer no longer serves it")
)

// download reads an image, passing on only chunks that match the manifest. It
// resumes by range after any break.
type download struct {
	ctx      context.Context
	web      *http.Client
	image    api.Image
	progress func(percent int)

	failure error
	next    int
	buffer  []byte
	unread  []byte
	body    io.ReadCloser
	abort   context.CancelFunc
}

func (d *download) Read(p []byte) (int, error) {
	if len(d.unread) == 0 {
		if d.next == len(d.image.Manifest.Hashes) {
			return 0, io.EOF
		}
		if d.failure = d.fill(); d.failure != nil {
			return 0, d.failure
		}
		d.next++
		d.progress(100 * d.next / len(d.image.Manifest.Hashes))
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *download) fill() error {
	for attempt, bad := 0, 0; ; attempt++ {
		err := d.readChunk()
		if err == nil {
			return nil
		}
		d.close()
		if errors.Is(err, errBadChunk) {
			bad++
		}
		if bad == maxBadChunks {
			return fmt.Errorf("chunk %d %w, %d times over; check this node's memory and network card, or if all nodes say so, run install-os-kit --force", d.next+1, err, bad)
		}
		if errors.Is(err, errRefused) {
			return err
		}
		if err := backOff(d.ctx, attempt); err != nil {
			return err
		}
	}
}

func (d *download) readChunk() error {
	offset := int64(d.next) * model.ChunkSize
	var ctx context.Context
	if d.body == nil {
		ctx, d.abort = context.WithCancel(d.ctx)
	}
	defer time.AfterFunc(chunkTimeout, d.abort).Stop()
	if d.body == nil {
		if err := d.open(ctx, offset); err != nil {
			return err
		}
	}
	size := min(model.ChunkSize, d.image.Manifest.Size-offset)
	if d.buffer == nil {
		d.buffer = make([]byte, size)
	}
	chunk := d.buffer[:size]
	if _, err := io.ReadFull(d.body, chunk); err != nil {
		return err
	}
	if sum := sha256.Sum256(chunk); !bytes.Equal(sum[:], d.image.Manifest.Hashes[d.next]) {
		return errBadChunk
	}
	d.unread = chunk
	return nil
}

func (d *download) open(ctx context.Context, offset int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.image.URL, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	response, err := d.web.Do(request) //nolint:bodyclose // kept open for the next chunk
	if err != nil {
		return err
	}
	d.body = response.Body
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError:
		return errors.New(response.Status)
	case status != http.StatusPartialContent:
		return errRefused
	case response.ContentLength != d.image.Manifest.Size-offset:
		return errBadChunk
	}
	return nil
}

func (d *download) close() {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	if d.abort != nil {
		d.abort()
	}
}
