package spread

import (
	"io"
	"os"
	"time"
)

// Copy is an image that the installer is sending to a node. It counts by the
// file's offset, so that the bytes still go out by sendfile.
type Copy struct {
	*os.File
	trees *Trees
	tree  *tree
	start int64
}

// Open opens a subject's file, to be sent from wherever it was last sought.
func (ts *Trees) Open(now time.Time, subject Subject, size int64) (*Copy, error) {
	file, err := os.Open(subject.File)
	if err != nil {
		return nil, err
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	c := &Copy{File: file, trees: ts, tree: ts.tree(now, subject, size)}
	c.tree.sending[c] = true
	return c, nil
}

func (c *Copy) sent() int64 {
	offset, _ := c.File.Seek(0, io.SeekCurrent)
	return max(0, offset-c.start)
}

// Seek counts nothing that it passes over.
func (c *Copy) Seek(offset int64, whence int) (int64, error) {
	c.trees.mu.Lock()
	defer c.trees.mu.Unlock()
	sent := c.sent()
	offset, err := c.File.Seek(offset, whence)
	if err == nil {
		c.tree.sent, c.start = c.tree.sent+sent, offset
	}
	return offset, err
}

// Close settles the count.
func (c *Copy) Close() error {
	c.trees.mu.Lock()
	defer c.trees.mu.Unlock()
	c.tree.sent += c.sent()
	delete(c.tree.sending, c)
	return c.File.Close()
}

func (t *tree) sentSoFar() int64 {
	sent := t.sent
	for c := range t.sending {
		sent += c.sent()
	}
	return sent
}
