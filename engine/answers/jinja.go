package answers

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
)

// RendererName is the name under which the engine runs its own program to
// render a template. One that recurses or loops for ever would otherwise take
// DHCP down with it.
const RendererName = "tortuga-render"

const renderLimit = 20 * time.Second

// renderers bounds the processes when a whole room installs at once.
var renderers = make(chan struct{}, runtime.GOMAXPROCS(0))

// job is what the renderer reads. It also loads the templates that one includes.
type job struct {
	ConfigDir string
	Name      string
	Variables map[string]any
	// Source, if set, is a node file's template, which includes nothing and must name only what exists. ParseOnly stops before it is run.
	Source    string
	ParseOnly bool
	// sources are kept because the library quotes them whole in its errors.
	sources []string
}

func init() {
	gob.Register(map[string]any{})
	gob.Register([]any{})
}

// RenderTemplate renders a template that is not a file of the config folder.
func RenderTemplate(name, source string, variables map[string]any) (string, error) {
	return render(job{Name: name, Source: source, Variables: variables})
}

// CheckTemplate only parses it.
func CheckTemplate(name, source string) error {
	_, err := render(job{Name: name, Source: source, ParseOnly: true})
	return err
}

func render(work job) (string, error) {
	renderers <- struct{}{}
	defer func() { <-renderers }()
	var in, complaint bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(work); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), renderLimit)
	defer cancel()
	renderer := osexec.CommandContext(ctx, "/proc/self/exe")
	renderer.Args[0], renderer.Stdin, renderer.Stderr = RendererName, &in, &complaint
	text, err := renderer.Output()
	// After a blank line come the stacks of a crash.
	reason, _, _ := strings.Cut(complaint.String(), "\n\n")
	switch {
	case ctx.Err() != nil || strings.Contains(reason, "stack overflow"):
		return "", errors.New("it loops or calls itself without end")
	case err != nil && reason != "":
		return "", errors.New(strings.TrimSpace(reason))
	}
	return string(text), err
}

// RendererMain is the renderer process, and returns its exit status.
func RendererMain() int {
	debug.SetMaxStack(16 << 20)
	work := &job{}
	err := gob.NewDecoder(os.Stdin).Decode(work)
	if err == nil {
		err = work.run(os.Stdout)
	}
	if err == nil {
		return 0
	}
	message := err.Error()
	for _, source := range work.sources {
		message = strings.ReplaceAll(message, "failed to parse template '"+source+"': ", "")
	}
	fmt.Fprint(os.Stderr, message)
	return 1
}

func (j *job) run(out io.Writer) error {
	config := gonja.DefaultConfig.Inherit()
	config.StrictUndefined, config.KeepTrailingNewline = j.Source != "", j.Source != ""
	template, err := exec.NewTemplate(j.Name, config, j, gonja.DefaultEnvironment)
	if err != nil || j.ParseOnly {
		return err
	}
	text, err := template.ExecuteToString(exec.NewContext(j.Variables))
	if j.Source == "" {
		text += "\n"
	} else if len(text) > 16<<20 {
		return errors.New("it makes more than 16 MB")
	}
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	return err
}

func (j *job) Read(name string) (io.Reader, error) {
	data, err := []byte(j.Source), error(nil)
	switch {
	case j.Source != "" && name != j.Name:
		return nil, errors.New("it cannot include other files")
	case j.Source == "" && !filepath.IsLocal(name):
		return nil, fmt.Errorf("%s is outside the config folder", name)
	case j.Source == "":
		data, err = os.ReadFile(filepath.Join(j.ConfigDir, name))
	}
	if stock, builtIn := Stock[name]; builtIn && errors.Is(err, fs.ErrNotExist) {
		data, err = []byte(stock), nil
	}
	// Installers choke on what Windows editors add.
	source := strings.NewReplacer("\ufeff", "", "\r\n", "\n").Replace(string(data))
	j.sources = append(j.sources, source)
	return strings.NewReader(source), err
}

func (j *job) Resolve(name string) (string, error) { return name, nil }

func (j *job) Inherit(string) (loaders.Loader, error) { return j, nil }
