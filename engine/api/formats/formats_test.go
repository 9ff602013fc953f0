package formats

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"cluster/tortuga/engine/api"
)

func software(text string) (string, error) {
	var profile api.NewSoftwareProfile
	err := FillSoftware(&profile, text)
	data, _ := json.Marshal(profile)
	return string(data), err
}

func TestATemplateIsTheSameHoweverItWasSaved(t *testing.T) {
	want, err := software(`{"softwareprofile": {"name": "a", "maxNodes": -1, "lockedState": "SoftLocked", "tags": {"row": "3"}, "os": {"name": "rocky", "version": "9"},
		"partitions": [{"name": "d", "device": "1.10", "size": 2000, "preserve": true}]}}`)
	if err != nil || !strings.Contains(want, `"preserve":true`) {
		t.Fatal(want, err)
	}
	for _, text := range []string{
		"// Saved by hand\r\n{\"SoftwareProfile\": {\r\n\"NAME\": \"a\", /* no limit */ \"maxnodes\": \"None\", \"lockedState\": \"softlocked\", \"tags\": {\"row\": 3}, \"os\": \"rocky-9\",\r\n\r\n" +
			"\"partitions\": [{\"name\": \"d\", \"device\": 1.10, \"size\": \"2GB\", \"preserve\": \"True\", \"maxSize\": null,},],}} // end",
		`{"name": "a", "id": 7, "kernel": null, "maxNodes": "-1", "lockedState": "SoftLocked", "tags": {"row": "3"}, "os": {"name": "rocky", "version": 9},
			"partitions": [{"name": "d", "device": "1.10", "size": 2000.0, "preserve": 1}]}`,
	} {
		if got, err := software(text); err != nil || got != want {
			t.Errorf("%q:\n got %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestAFaultyTemplateNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\"partitions\": [\n{\"preserv\": true}]}": `line 2: there is no key "preserv"`,
		"{\"name\": \"a\",\n\"Name\": \"b\"}":       "line 2: the key \"Name\" is given twice",
		"{\n\"partitions\": 3}":                     `line 2: partitions cannot be a JSON number`,
		"My template\n{}":                           "line 1",
		`{"maxNodes": "many"}`:                      `line 1: the value "many" is not a whole number`,
		`{"hardwareProfile": {}}`:                   "the other kind",
		"":                                          "is empty",
	} {
		if _, err := software(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func configs(text string) (summary string, err error) {
	file, err := ParseINI(text)
	if err != nil {
		return "", err
	}
	profiles, err := ConfigsFromINI(file)
	for _, profile := range profiles {
		section := Section{Settings: profile.Settings}
		summary += fmt.Sprintf("%s:%d:%s|%s ", profile.Name, len(profile.Settings), section.Get("region"), section.Get("url"))
	}
	return summary, err
}

func TestAnINIFileIsTheSameHoweverItWasSaved(t *testing.T) {
	const want = "Default:2:east|http://east/5%#a big:1:east| "
	for _, text := range []string{
		"[resource-adapter]\nregion = east\nurl = http://east/5%%#a\n[big]\nregion = east",
		"Cloud settings: January\r\n\r\n; old\r\n[ Resource-Adapter ] # ours\r\n\tRegion:\t\"east\"  \r\n\r\n\tURL='http://east/5%#a'\r\n\tzone =\r\n[big]\r\nREGION=east\r\n",
		"[DEFAULT]\nregion = east\n[Default]\nurl =\n    http://%(Region)s/5%%#a\n\n[big]\n",
	} {
		if got, err := configs(text); err != nil || got != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestAFaultyINIFileNamesEachLineAndNoValue(t *testing.T) {
	for text, want := range map[string][]string{
		"[a]\nkey = hunter2 # old\nhunter2\nkey = 1\n[b":          {"line 2: the end of [key]", "line 3: write a setting", "line 4: [key] is also set on line 2", "line 5"},
		"key = hunter2\n[a]":                                      {"line 1: this setting stands above"},
		"[resource-adapter]\n[default]":                           {"line 2: the profile [default] also starts on line 1"},
		"[a]\nx = %(x)s%(x)s\ny = %(hunter2)s":                    {"line 2: the value of [x] refers to itself", "line 3"},
		"[a]\nregion = west\n key = hunter2":                      {"line 3: this is indented further than line 2"},
		"[a]\nx = \"a\"\n key = hunter2\ny = \"b\n key = hunter2": {"line 3: this is indented", "line 4: the quote"},
		"# nothing": {"no settings"},
	} {
		_, err := configs(text)
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: want %q, got %v", text, part, err)
			}
		}
	}
}

func TestAnyOneLineValueSurvivesExportAndImport(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pieces := []string{"a", " ", "\t", "#", ";", `"`, "'", "%", "%(k)s", "=", ":", "[", "]", `\`, "é"}
	for range 2000 {
		var value string
		for range 1 + random.IntN(6) {
			value += pieces[random.IntN(len(pieces))]
		}
		text, err := ConfigsToINI([]api.Config{{Name: "p", Settings: []api.Setting{{Key: "k", Value: value}}}})
		if file, parseErr := ParseINI(text); err != nil || parseErr != nil || file.Sections[0].Get("k") != value {
			t.Fatalf("%q became %q (%v, %v)", value, text, err, parseErr)
		}
	}
}
