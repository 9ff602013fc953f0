package rules

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"cluster/tortuga/store/model"
)

var variableV = []model.RuleVariable{{Name: "__v__"}}

// asArgument are actions that print their value as one argument, and so must take a word.
var asArgument = []string{
	"show __v__", "show '__v__'", `show "__v__"`, `show "a __v__ b"`, "show --name=__v__", "show a/__v__.log", `show \__v__`, "show __v__ __v__",
	"show \\\n  __v__", "cat <<canary\n__v__\nshow never\ncanary", "cat <<-'canary'\n\t__v__\n\tshow never\n\tcanary", `show "$(show __v__)"`, "show \"`show __v__`\"",
	`a=__v__; show "$a"`, "for a in __v__; do show $a; done", "case __v__ in *) show __v__;; esac", "[ __v__ = a ] || :; show __v__",
	"env A=1 show __v__", `env A=__v__ sh -c 'show "$A"'`, `sh -c 'show "$1"' - __v__`, "eval show __v__", "ssh -p 22 host show __v__", "exec 3>&1; show $((1 << 2)) __v__",
}

// asCode are actions in which a word would be a command, an option or a variable.
var asCode = []string{
	"__v__", "show; __v__", `"__v__" a`, "A=1 __v__", "if __v__; then :; fi", "show $(__v__)", "eval __v__", "sh -c __v__", "sh -ec '__v__'", "ssh host __v__", "ssh -p 22 host -t __v__",
	"env __v__", "env -u A __v__", "exec __v__", "command __v__", "trap __v__ EXIT", "a=__v__; trap $a EXIT", "a=__v__; $a", "a=__v__; eval $a", `f() { "$1"; }; f __v__`,
	"echo __v__ | sh", "sh <<E\n__v__\nE", "ssh host <<E\n__v__\nE", "echo __v__ | . /dev/stdin", `sh -c "$(echo __v__)"`, `sh -c '$0' __v__`, "echo __v__ | xargs env",
	"echo __v__ >made; sh made", "cat >made <<E\n__v__\nE\n. ./made",
	"can__v__", "./__v__", "show $((__v__ + 1))", "show $((1 + __v__))", "show $__v__", "show ${__v__}", "show -__v__", "__v__=1; show", "show 'a; __v__",
}

// nest hands an action to one more shell.
func nest(random *rand.Rand, action string) string {
	quoted := shellescape.Quote(action)
	if random.IntN(2) == 0 {
		quoted = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(action) + `"`
	}
	return pick(random, []string{"sh -c ", "eval ", "ssh host ", "env sh -c "}) + quoted
}

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// someValue can do no worse than run the canary.
func someValue(random *rand.Rand) string {
	pieces := []string{"canary", "ary", "7", "1.5", "all.q@n1", "a-b,c:d", "__v__", "done", "SECRET"}
	if random.IntN(2) == 0 {
		return pick(random, pieces)
	}
	pieces = append(pieces, "; canary", "$(canary)", "`canary`", "\ncanary\n", "| canary", "&& canary", "a[$(canary)]", "'; canary; '", `"; canary; "`,
		"'", `"`, `\`, " ", "\t", "\r", "-", "--", "-1", "*", "~", "#", "$SECRET", "=", "{a,b}", ")", "..", "/", "!", "é", "")
	var value string
	for range 1 + random.IntN(3) {
		value += pick(random, pieces)
	}
	return value
}

// sandbox runs scripts in a folder whose stand-ins are the only programs. Its ssh parses a command again, as the real one does.
func sandbox(t *testing.T) func(shell []string, script string) (output string, tripped bool) {
	dir := t.TempDir()
	for name, text := range map[string]string{"show": `for a; do echo "[$a]"; done`, "canary": ": >tripped",
		"ssh": `[ "$1" = -p ] && shift 2; shift; [ "$1" = -t ] && shift; [ $# = 0 ] && exec sh; exec sh -c "$*"`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+text+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"sh", "cat", "env", "xargs"} {
		if program, err := exec.LookPath(name); err != nil || os.Symlink(program, filepath.Join(dir, name)) != nil {
			t.Fatal("cannot link ", name)
		}
	}
	return func(shell []string, script string) (string, bool) {
		command := exec.CommandContext(t.Context(), shell[0], append(shell[1:], "-c", "--", script)...)
		command.Dir, command.Env = dir, []string{"PATH=" + dir, "SECRET=a[$(canary)]"}
		output, _ := command.Output() // many of the scripts are meant to fail
		return string(output), os.Remove(filepath.Join(dir, "tripped")) == nil
	}
}

func TestDataNeverBecomesShellCode(t *testing.T) {
	random, run := rand.New(rand.NewPCG(1, 2)), sandbox(t)
	var accepted, dangerous int
	for range 1200 {
		isArgument := random.IntN(2) == 0
		action := pick(random, map[bool][]string{true: asArgument, false: asCode}[isArgument])
		for range random.IntN(3) {
			action = nest(random, action)
		}
		value, shell := someValue(random), strings.Fields(pick(random, []string{"/bin/sh", "/bin/bash --posix"}))
		command, err := newScript(action, variableV).fill(values{"__v__": value})
		if err != nil {
			if dangerous < 20 { // enough to show that the test can fail
				if _, tripped := run(shell, strings.ReplaceAll(action, "__v__", value)); tripped {
					dangerous++
				}
			}
			continue
		}
		accepted++
		output, tripped := run(shell, command)
		if tripped {
			t.Fatalf("%v ran %q in: %s", shell, value, action)
		} else if !isArgument {
			continue
		}
		pattern, _ := run(shell, strings.ReplaceAll(action, "__v__", "PLAIN"))
		if !strings.Contains(pattern, "PLAIN") || output != strings.ReplaceAll(pattern, "PLAIN", value) {
			t.Fatalf("%v made %q of %q, and %q of a plain word, in: %s", shell, output, value, pattern, action)
		}
	}
	if t.Logf("%d commands ran", accepted); accepted < 300 || dangerous < 20 {
		t.Errorf("only %d values were taken, and %d would have run the canary", accepted, dangerous)
	}
}

func TestAWordMayStandOnlyWhereItIsAnArgument(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	arguments := append([]string{"source /opt/uge/settings.sh && $SGE_ROOT/bin/qmod -d __v__ >>/tmp/__v__.log", "sudo -u sge timeout 30s qmod -d __v__",
		"python3 /opt/grow.py __v__", "/opt/grow __v__ >>/var/log/grow.log 2>&1", "bash /opt/grow.sh __v__", "tortuga add-nodes --software-profile __v__", "export A=__v__"}, asArgument...)
	code := append([]string{"sudo -u sge __v__", "sudo -n ssh host __v__", "echo __v__ | sudo -s", "su - sge -c __v__", "timeout 5 __v__", "flock /tmp/a __v__", "tortuga run n1 __v__",
		"echo __v__ >/tmp/a; chmod +x /tmp/a; /tmp/a", "echo __v__ | tee a; bash a", "python3.11 -c __v__", "echo __v__ | perl", "python3 - <<E\n__v__\nE", "env __v__=1 show",
		"bash -o pipefail -c __v__", "ssh -o ProxyCommand=__v__ host true", "python3 -c __v__", "source __v__", "bash __v__", "printf -v __v__ a", "[[ __v__ -gt 1 ]]", "eval $'a\\x3b'__v__"}, asCode...)
	for takesWord, actions := range map[bool][]string{true: arguments, false: code} {
		for _, action := range actions {
			for _, action := range []string{action, nest(random, action), nest(random, nest(random, action))} {
				s := newScript(action, variableV)
				if _, err := s.fill(values{"__v__": "batch"}); (err == nil) != takesWord {
					t.Errorf("a word got %v in: %s", err, action)
				} else if _, err := s.fill(values{"__v__": "12"}); err != nil {
					t.Errorf("a number got %v in: %s", err, action)
				}
			}
		}
	}
}

func TestAValueIsOnePlainWord(t *testing.T) {
	s := newScript("show __v__", variableV)
	for _, value := range []string{"", "-1", "--force", "a b", "a\n", "..", "../a", "/a", "a=b", "a--", "é", strings.Repeat("a", maxValue+1)} {
		if command, err := s.fill(values{"__v__": value}); err == nil {
			t.Errorf("made %q", command)
		}
	}
	s = newScript("show $a $ab $a", []model.RuleVariable{{Name: "$a"}, {Name: "$ab"}})
	if command, err := s.fill(values{"$a": marker(1), "$ab": "2"}); err != nil || command != "show "+marker(1)+" 2 "+marker(1) {
		t.Errorf("made %q, %v", command, err)
	}
}
