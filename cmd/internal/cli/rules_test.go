package cli_test

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/engine/api"
)

const theRule = " --app-name app --rule-name r "

// ruleXML is the rule app/r. Its action starts in the root, where ran reads the file that it writes.
func ruleXML(monitor, action, parts string) string {
	return fmt.Sprintf(`<rule applicationName="app" name="r"><applicationMonitor %s><actionCommand>%s</actionCommand></applicationMonitor>%s</rule>`, monitor, html.EscapeString(action), parts)
}

const valueOfD = `<xPathVariable name="__v__" xPath="d"/>`

func withRule(t *testing.T, xml string) *cluster {
	t.Parallel()
	c := newInstaller(t)
	c.Run("add-rule --desc-file", file(t, xml))
	return c
}

func (c *cluster) rule() api.Rule { return harness.Decode[api.Rule](c.Installer, "get-rule"+theRule) }

func (c *cluster) post(value string) {
	c.Helper()
	c.Run("post-application-data --app-name app --data-file", file(c.TB, "<d>"+html.EscapeString(value)+"</d>"))
}

func (c *cluster) ran() string {
	text, _ := os.ReadFile(filepath.Join(string(c.Root), "ran"))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (c *cluster) awaitRan(want string) {
	c.Helper()
	harness.Eventually(c.TB, "the action to write "+want, func() bool { return c.ran() == want })
}

func (c *cluster) awaitProblem(part string) {
	c.Helper()
	harness.Eventually(c.TB, "the problem "+part, func() bool { return strings.Contains(c.rule().Problem, part) })
}

func TestAPollRulePostsDemandAndAReceiveRuleAddsNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	scripts := filepath.Join(c.Root.Config(), "rules")
	must(t, os.MkdirAll(scripts, 0o755))
	must(t, os.WriteFile(filepath.Join(scripts, "demand"), []byte(`echo '<resourceData queue="q"><needed> 3.0 </needed><profile>compute</profile></resourceData>'`), 0o755))
	c.Run("add-rule --desc-file", file(t, `<?xml version="1.0"?>
<rule xmlns="urn:example:rules" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="urn:example:rules rules.xsd" applicationName="burst" name="grow">
  <xPathVariable name="__needed__" xPath="number(resourceData[@queue='q']/needed)"/>
  <xPathVariable name="__profile__" xPath="string(resourceData/profile)"/>
  <applicationMonitor type="receive" maxActionInvocations="1">
    <actionCommand>source {{spe_kitdir}}/demand &amp;&amp; add-nodes --placeholder -n__needed__ --software-profile __profile__</actionCommand>
  </applicationMonitor>
  <condition metricXPath="__needed__" evaluationOperator="&gt;" triggerValue="2"><description>enough</description></condition>
</rule>`))
	added := c.Try("add-rule --desc-file", file(t, `<rule applicationName="burst" name="poll"><applicationMonitor type="poll" pollPeriod="1">
<actionCommand>{{ spe_kitdir }}/demand | post-application-data --app-name=burst --data-file=-</actionCommand></applicationMonitor></rule>`))
	contains(t, added.Err, scripts)
	harness.Eventually(t, "the rule to be spent", func() bool { return strings.Contains(c.Run("get-rule-list"), "disabled") })
	equal(t, c.Run("get-rule-list"), "burst/grow (type: receive, status: disabled by administrator)\nburst/poll (type: poll, status: enabled)\n")
	equal(t, c.Run("get-node-list --software-profile compute"), "n1.private\nn2.private\nn3.private\n")
	contains(t, c.Run("get-audit-log"), "rule burst/grow", "run-action", "__needed__=3")
	_, events := c.admin("watcher", "--unrestricted --read-only").try(api.WatchEvents.Operation, "history=true")
	contains(t, events, "rule-ran", "its action ran, with __needed__=3 __profile__=compute; it has reached maxActionInvocations")
}

func TestRuleCommandsAnswerAsUnivasDo(t *testing.T) {
	xml := ruleXML(`type="event"`, "echo __v__ >>ran\n\techo \"a & b\" <ran", valueOfD+`<condition metricXPath="__v__" evaluationOperator="!=" triggerValue="no"/>`)
	c := withRule(t, xml)
	execute := "execute-rule" + theRule + "--data-file "
	equal(t, c.Try(execute+file(t, "<d>yes</d>")), harness.Result{Out: "Executed rule app/r\n", Err: "a & b\n"})
	equal(t, c.Try(execute+file(t, "<d>no</d>")), harness.Result{Out: "Executed rule app/r\n", Err: "The action did not run: __v__ is no, which is not != no.\n"})
	c.refuses(execute+file(t, "<d>a; touch ran</d>"), 8, "__v__", "only letters")
	c.refuses(execute+file(t, "<d>"), 66, "Line 1", "never closed")
	c.refuses(execute+file(t, ""), 66, "empty")
	c.refuses(execute+"/no/such/file", 4)
	c.refuses("execute-rule"+theRule, 8, "--data-file")
	c.refuses("add-rule --desc-file "+file(t, xml), 64, "app/r")
	c.refuses("add-rule", 12, "--desc-file")
	c.refuses("get-rule --app-name app", 12, "--rule-name")
	c.refuses("get-rule --app-name apq --rule-name r", 65, "Did you mean app/r?")
	c.refuses("enable-rule"+theRule, 77)
	equal(t, c.Run("disable-rule"+theRule), "")
	c.refuses("disable-rule"+theRule, 78)
	c.refuses(execute+file(t, "<d>yes</d>"), 79, "enable-rule")
	contains(t, c.Try("post-application-data --app-name app --data-file", file(t, "<d/>")).Err, "no enabled receive rule")
	equal(t, c.ran(), "yes")

	before, shown := c.rule(), c.Run("get-rule"+theRule)
	equal(t, c.Run("delete-rule"+theRule), "Deleted rule app/r\n")
	c.refuses("delete-rule"+theRule, 65)
	equal(t, c.Run("get-rule-list --json"), "[]\n")
	contains(t, c.Try("add-rule --desc-file", file(t, ruleXML("", `echo "__v__`, valueOfD))).Err, "does not read as a shell command", "closing quote")
	c.Run("delete-rule" + theRule)
	c.Run("add-rule --desc-file", file(t, shown))
	after := c.rule()
	equal(t, fmt.Sprint(after.Action, after.Status, after.Variables, after.Conditions), fmt.Sprint(before.Action, before.Status, before.Variables, before.Conditions))
}

func TestAQueryDecidesAndARestartKeepsThePause(t *testing.T) {
	c := withRule(t, `<rule applicationName="app" name="r">`+valueOfD+`<condition metricXPath="number(/d)" evaluationOperator="&gt;=" triggerValue="10"/>
<applicationMonitor type="poll" pollPeriod="1"><queryCommand>cat data</queryCommand><actionCommand>echo __v__ >>ran</actionCommand></applicationMonitor></rule>`)
	data := filepath.Join(string(c.Root), "data")
	c.awaitProblem("its query failed (exit status 1)")
	contains(t, c.Run("status"), "rule app/r: its query failed")
	contains(t, c.Run("get-rule"+theRule), "No such file")
	must(t, os.WriteFile(data, []byte("<d>9</d>"), 0o644))
	harness.Eventually(t, "the problem to go", func() bool { return c.rule().Problem == "" })
	must(t, os.WriteFile(data, []byte("<d>10</d>"), 0o644))
	harness.Eventually(t, "the action to end", func() bool { rule := c.rule(); return rule.Actions == 1 && !rule.Running })
	rule := c.rule()
	if rule.NotBefore.Before(rule.LastAction.Add(time.Minute)) {
		t.Errorf("after an action at %s, it may run at %s", rule.LastAction, rule.NotBefore)
	}

	c.crash()
	c.Run("disable-rule" + theRule)
	c.Run("enable-rule" + theRule)
	// By the time that another rule has had a longer period, this one has had its chance.
	c.Run("add-rule --desc-file", file(t, strings.Replace(ruleXML(`type="poll" pollPeriod="2"`, "echo other >>ran", ""), `"r"`, `"other"`, 1)))
	c.awaitRan("10 other")
	c.Run("execute-rule" + theRule)
	equal(t, c.ran(), "10 other 10")
}

func TestConcurrentExecutionsKeepToTheLimit(t *testing.T) {
	c := withRule(t, ruleXML(`maxActionInvocations="3"`, "mkdir alone && echo x >>ran && sleep 0.1 && rmdir alone", ""))
	var waits []func() harness.Result
	for range 12 {
		waits = append(waits, harness.Start(t, c.Command("execute-rule"+theRule)))
	}
	codes := map[int]int{}
	for _, wait := range waits {
		codes[wait().Code]++
	}
	equal(t, fmt.Sprint(codes, " ", c.ran()), "map[0:3 79:9] x x x")
	c.Run("enable-rule" + theRule)
	c.Run("execute-rule" + theRule)
	equal(t, c.rule().Actions, 1)
}

func TestAnActionCutShortByACrashCounts(t *testing.T) {
	c := withRule(t, ruleXML(`maxActionInvocations="1"`, "echo x >>ran; exec sleep 60", ""))
	wait := harness.Start(t, c.Command("execute-rule"+theRule))
	c.awaitRan("x")
	c.crash()
	wait()
	c.refuses("execute-rule"+theRule, 79, "maxActionInvocations")
	contains(t, c.rule().Problem, "the engine stopped during its action")
	equal(t, c.ran(), "x")
}

func TestAnActionHasATimeLimitAndBoundedOutput(t *testing.T) {
	c := withRule(t, ruleXML(`timeout="1" maxActionInvocations="1"`, `yes "$(printf '\033[2J')"`, ""))
	c.refuses("execute-rule"+theRule, 5, "did not finish in 1s")
	if rule := c.rule(); rule.Status != api.RuleIsDisabled || rule.Output == "" || len(rule.Output) > 4096 || strings.Contains(rule.Output, "\033") {
		t.Errorf("got %+v", rule)
	}
	c.Run("delete-rule" + theRule)
	c.Run("add-rule --desc-file", file(t, ruleXML(`queryCommand="yes"`, "echo x >>ran", "")))
	c.refuses("execute-rule"+theRule, 5, "larger than the limit")
}

func TestAProgramThatAnActionLeavesBehindRunsOn(t *testing.T) {
	c := withRule(t, ruleXML("", "echo started; (until [ -e go ]; do sleep 0.05; done; echo late && echo x >>ran) &", ""))
	equal(t, c.Try("execute-rule"+theRule).Err, "started\n")
	must(t, os.WriteFile(filepath.Join(string(c.Root), "go"), nil, 0o644))
	c.awaitRan("x")
}

func TestAFailingActionRestsAndThenTakesOnlyTheNewestData(t *testing.T) {
	c := withRule(t, ruleXML(`type="receive" maxActionInvocations="9"`, "echo __v__ >>ran; test __v__ != bad", valueOfD))
	c.post("bad")
	c.awaitProblem("its action failed (exit status 1)")
	failed := c.rule()
	equal(t, failed.Actions, 0)
	equal(t, failed.NotBefore.After(failed.LastAction.Add(5*time.Second)), true)
	contains(t, c.Run("get-audit-log"), "its action failed")
	c.post("old")
	c.post("new")
	c.awaitRan("bad new")
	harness.Eventually(t, "the problem to go", func() bool { return c.rule().Problem == "" })
	c.post("$(echo no)")
	c.post("1")
	c.post("2")
	c.awaitRan("bad new 1 2")
}

func TestPostsWaitInABoundedQueueThatDisablingEmpties(t *testing.T) {
	c := withRule(t, ruleXML(`type="receive"`, `cat "$TORTUGA_RULE_DATA" >>ran; echo >>ran; until [ -e go ]; do sleep 0.05; done`, ""))
	c.post("any text; $(at all)")
	c.awaitRan("<d>any text; $(at all)</d>")
	for range 32 {
		c.post("queued")
	}
	c.refuses("post-application-data --app-name app --data-file "+file(t, "<d/>"), 119, "32 runs waiting")
	c.Run("disable-rule" + theRule)
	c.Run("enable-rule" + theRule)
	must(t, os.WriteFile(filepath.Join(string(c.Root), "go"), nil, 0o644))
	c.post("last")
	c.awaitRan("<d>any text; $(at all)</d> <d>last</d>")
}

func TestARulesCommandsAndOutputReachOnlyThoseWhoMayChangeIt(t *testing.T) {
	c := withRule(t, ruleXML("", "echo hunter2 >&2; false", ""))
	c.refuses("execute-rule"+theRule, 5, "exit status 1", "get-rule")
	watcher, team := c.admin("watcher", "--unrestricted --read-only"), c.admin("team", "--run-commands")
	_, events := watcher.try(api.WatchEvents.Operation, "history=true")
	if seen := events + c.Run("get-rule"+theRule+"--token", watcher.token) + c.Run("get-audit-log --json") + c.Run("status"); strings.Contains(seen, "hunter2") {
		t.Errorf("it got out:\n%s", seen)
	}
	equal(t, c.rule().Output, "hunter2")
	if _, events := team.try(api.WatchEvents.Operation, "history=true"); strings.Contains(events, "app/r") {
		t.Errorf("a restricted admin saw %s", events)
	}
	for _, who := range []visitor{watcher, team} {
		c.refuses("add-rule --token "+who.token+" --desc-file "+file(t, ruleXML("", "true", "")), 7)
		c.refuses("post-application-data --app-name app --token "+who.token+" --data-file "+file(t, "<d/>"), 7)
		c.refuses("execute-rule"+theRule+"--token "+who.token, 7)
	}
}

func TestRuleFilesAreReadAsPeopleSaveThem(t *testing.T) {
	plain := "<rule applicationName='app' name='r'>\n<description>café</description>\n<applicationMonitor type='receive'>\n<actionCommand>true\ntrue</actionCommand></applicationMonitor></rule>\n"
	c := withRule(t, plain)
	want := c.Run("get-rule" + theRule)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + plain)
	latin, _ := charmap.ISO8859_1.NewEncoder().String(plain)
	for _, saved := range []string{"\ufeff" + plain, strings.ReplaceAll(plain, "\n", "\r\n"), wide, `<?xml version="1.0" encoding="ISO-8859-1"?>` + latin,
		strings.NewReplacer("rule", "Rule", "applicationName", "APPLICATIONNAME", "receive", " Receive").Replace(plain),
		"\n<!DOCTYPE rule>\n<!-- a -->" + strings.NewReplacer("true\ntrue", "\n <![CDATA[true]]><!-- b -->\ntrue ").Replace(plain),
		strings.NewReplacer("<rule", "<u:rule xmlns:u='urn:u'", "</", "</u:", "<", "<u:").Replace(plain)} {
		c.Run("delete-rule" + theRule)
		c.Run("add-rule --desc-file", file(t, saved))
		equal(t, strings.Replace(c.Run("get-rule"+theRule), ` xmlns:u="urn:u"`, "", 1), want)
	}
	c.refuses("add-rule --desc-file "+file(t, latin), 66, "Line 2 is not UTF-8")
	c.refuses("add-rule --desc-file "+file(t, wide[2:]), 66, "Line 1 is not UTF-8")
	c.refuses("add-rule --desc-file "+file(t, `<?xml version="1.0" encoding="Shift_JIS"?>`+plain), 66, "Shift_JIS", "save it as UTF-8")
}
