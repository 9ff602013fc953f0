package adapters

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"cluster/tortuga/adapters/builtin"
	"cluster/tortuga/store/model"
)

// Check has an adapter try its platform with values that are complete, and
// returns what it says of it. A built-in adapter has no program.
func Check(ctx context.Context, adapter *model.Adapter, program string, values map[string]string, secretKeys []string, configDir string) (string, error) {
	if program == "" {
		return checkBuiltIn(values[builtin.HostHookKey], configDir)
	}
	settings := maps.Clone(values)
	var secrets []string
	for key, value := range values {
		setting := adapter.Setting(key)
		if setting.Type == model.FileSetting && setting.Separator == "" {
			settings[key] = FilePath(configDir, value)
		}
		if slices.Contains(secretKeys, key) {
			quoted, _ := json.Marshal(value) // as a program that repeats its input has it
			secrets = append(secrets, value, string(quoted[1:len(quoted)-1]))
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	input, _ := json.Marshal(struct {
		Settings map[string]string `json:"settings"`
	}{settings})
	output, err := Run(ctx, Call{Program: program, Args: []string{"check"}, Input: input, Secrets: secrets, Limit: time.Minute})
	if err != nil {
		return "", model.Errorf(model.CommandFailed, "Resource adapter [%s] could not connect (%v); correct its settings and try again", adapter.Name, err)
	}
	var answer struct{ Message string }
	if json.Unmarshal(output, &answer) != nil {
		return "", model.Errorf(model.CommandFailed, "Resource adapter [%s] did not answer 'check' with a JSON object; its kit may be too old to have a check", adapter.Name)
	}
	return cmp.Or(model.Clip(conceal(answer.Message, secrets), 400), "The adapter connected"), nil
}

func checkBuiltIn(hook, configDir string) (string, error) {
	if hook == "" {
		return "The settings are complete; this adapter has nothing to connect to", nil
	} else if _, err := exec.LookPath(FilePath(configDir, hook)); err != nil {
		return "", model.Errorf(model.Invalid, "Setting [%s]: the file cannot be run; make it executable with chmod +x", builtin.HostHookKey)
	}
	return "The host hook can be run; it was not called", nil
}

func conceal(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}
