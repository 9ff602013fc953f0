package answers

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nikolalohinski/gonja/v2"
	structures "github.com/nikolalohinski/gonja/v2/builtins/control_structures"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"
)

// maxCalls bounds a template's macro calls and includes. One that calls itself
// for ever would overflow the stack, which ends the whole engine.
const maxCalls = 2000

// rendering is one use of a template, and the loader of those that it includes.
type rendering struct {
	configDir string
	calls     int
	// sources are kept because the library quotes them whole in its errors.
	sources []string
}

func render(configDir, name string, variables map[string]any) (text string, err error) {
	r := &rendering{configDir: configDir}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		} else if err != nil {
			err = r.shorten(err)
		}
	}()
	environment := *gonja.DefaultEnvironment
	environment.ControlStructures = exec.NewControlStructureSet(map[string]parser.ControlStructureParser{}).Update(environment.ControlStructures)
	if err := environment.ControlStructures.Replace("macro", r.parseMacro); err != nil {
		return "", err
	}
	template, err := exec.NewTemplate(name, gonja.DefaultConfig, r, &environment)
	if err != nil {
		return "", err
	}
	text, err = template.ExecuteToString(exec.NewContext(variables))
	return text + "\n", err
}

func (r *rendering) shorten(err error) error {
	message := err.Error()
	for _, source := range r.sources {
		message = strings.ReplaceAll(message, "failed to parse template '"+source+"': ", "")
	}
	return errors.New(message)
}

func (r *rendering) count() {
	if r.calls++; r.calls > maxCalls {
		panic(fmt.Sprintf("it makes more than %d macro calls and includes", maxCalls))
	}
}

// parseMacro makes each macro start by counting itself.
func (r *rendering) parseMacro(body, arguments *parser.Parser) (nodes.ControlStructure, error) {
	parse, _ := gonja.DefaultEnvironment.ControlStructures.Get("macro")
	parsed, err := parse(body, arguments)
	if macro, ok := parsed.(*structures.MacroControlStructure); ok && err == nil {
		counter := &nodes.ControlStructureBlock{Location: macro.Position(), ControlStructure: callCounter{macro, r}}
		macro.Wrapper.Nodes = append([]nodes.Node{counter}, macro.Wrapper.Nodes...)
	}
	return parsed, err
}

type callCounter struct {
	nodes.ControlStructure
	rendering *rendering
}

func (c callCounter) Execute(*exec.Renderer, *nodes.ControlStructureBlock) error {
	c.rendering.count()
	return nil
}

func (r *rendering) Read(name string) (io.Reader, error) {
	r.count()
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s is outside the config folder", name)
	}
	data, err := os.ReadFile(filepath.Join(r.configDir, name))
	if stock, builtIn := Stock[name]; builtIn && errors.Is(err, fs.ErrNotExist) {
		data, err = []byte(stock), nil
	}
	// Installers choke on what Windows editors add.
	source := strings.NewReplacer("\ufeff", "", "\r\n", "\n").Replace(string(data))
	r.sources = append(r.sources, source)
	return strings.NewReader(source), err
}

func (r *rendering) Resolve(name string) (string, error) { return name, nil }

func (r *rendering) Inherit(string) (loaders.Loader, error) { return r, nil }
