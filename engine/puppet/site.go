package puppet

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cluster/tortuga/engine/api/formats"
	"cluster/tortuga/store/model"
)

// univasSite is where the guide has admins put their files.
const univasSite = "/etc/puppetlabs/code/environments/production"

// siteDir holds the admins' data/ and modules/.
func (u *Updater) siteDir() string {
	if _, err := os.Stat(u.Root.Puppet()); errors.Is(err, fs.ErrNotExist) && u.Root.IsStandard() {
		return univasSite
	}
	return u.Root.Puppet()
}

// Site is the admins' Hiera data for one software profile.
type Site struct {
	// files are by their names in the hierarchy.
	files   map[string][]byte
	classes []string
	config  map[string]string
}

const configPrefix = "tortuga::config::"

var className = regexp.MustCompile(`^[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*$`)

// ReadSite reads tortuga-extra.yaml, and over it the profile's own file.
func (u *Updater) ReadSite(profile *model.SoftwareProfile) (Site, error) {
	site, dir := Site{files: map[string][]byte{}, config: map[string]string{}}, filepath.Join(u.siteDir(), "data")
	entries, _ := os.ReadDir(dir) // most sites have none
	for _, layer := range [][2]string{{"tortuga-extra.yaml", extraFile}, {"tortuga-" + profile.Name + ".yaml", profileFile}} {
		// Profiles' names ignore letter case, so their files' do too.
		i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == layer[0] })
		if i < 0 {
			i = slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), layer[0]) })
		}
		if i < 0 {
			continue
		}
		path := filepath.Join(dir, entries[i].Name())
		if err := site.add(path, layer[1]); err != nil {
			return site, model.Errorf(model.BadTemplate, "%s is faulty (%v); correct it, and run schedule-update", path, err)
		}
	}
	return site, nil
}

func (s *Site) add(path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := formats.ReadText(file, path)
	if err != nil {
		return err
	}
	s.files[name] = []byte(text)
	keys, err := parseData(text)
	for key, value := range keys {
		if setting, ours := strings.CutPrefix(key, configPrefix); ours {
			s.config[setting] = value.Value
		}
	}
	classes := keys["classes"]
	var names []string
	switch {
	case err != nil:
		return err
	case classes.Kind == yaml.ScalarNode && classes.Tag != "!!null":
		names = []string{classes.Value}
	case classes.Kind != 0 && classes.Decode(&names) != nil:
		return fmt.Errorf("line %d: classes is not a list of names", classes.Line)
	}
	for _, class := range names {
		if class = strings.TrimPrefix(class, "::"); !className.MatchString(class) {
			return fmt.Errorf("line %d: %q is not the name of a class", classes.Line, class)
		}
		s.classes = append(s.classes, class)
	}
	return nil
}

var quoted = regexp.MustCompile(" `[^`]*`")

// parseData reads Hiera data. Its error repeats no value.
func parseData(text string) (keys map[string]yaml.Node, err error) {
	if err := yaml.Unmarshal([]byte(text), &keys); err != nil {
		return nil, errors.New(strings.Join(strings.Fields(quoted.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "")), " "))
	}
	return keys, nil
}

// Proxy is the URL of the HTTP proxy between the profile's nodes and the installer, if there is one.
func (s Site) Proxy() (string, error) {
	if s.config["proxy_uri"] == "" {
		return "", nil
	}
	address, err := url.Parse(s.config["proxy_uri"])
	if err != nil || address.Scheme != "http" || address.Host == "" {
		return "", model.Errorf(model.BadTemplate, "%sproxy_uri is not a proxy's URL; write it as http://HOST:PORT", configPrefix)
	}
	if user := s.config["proxy_user"]; user != "" {
		address.User = url.UserPassword(user, s.config["proxy_password"])
	}
	return address.String(), nil
}

// settings are the lines of puppet.conf for its own proxy.
func (s Site) settings() (lines []string) {
	for _, part := range []string{"host", "port", "user", "password"} {
		if value := s.config["puppet_proxy_http_"+part]; value != "" {
			lines = append(lines, "http_proxy_"+part+" = "+model.Printable(value))
		}
	}
	return lines
}
