package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cluster/tortuga/store/model"
)

const sample = `<?xml version="1.0"?>
<data xmlns="urn:data" xmlns:g="urn:grid" state="ok">
  <queue name="a"><jobs>12.0</jobs></queue>
  <queue name="b" g:kind="gpu"><jobs> 3<!-- c --><![CDATA[0]]> </jobs></queue>
  <g:load>0.25</g:load>
</data>`

func TestXPathsGiveText(t *testing.T) {
	document, err := parseXML(sample)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"number(data/queue[@name='a']/jobs)": "12", "/data/queue/jobs": "12.0", "//queue[last()]/jobs": "30", "sum(//jobs) * 1000000000000": "42000000000000",
		"count(//queue[jobs > 20])": "1", "data/@state": "ok", "count(data/@*)": "1", "//jobs[. = 30]/../@name": "b", "count(//none) = 0": "true",
		"//queue[2]/preceding-sibling::queue/@name": "a", "count(//queue | //jobs | //queue)": "4", "ceiling(sum(//jobs) div 8)": "6", "0 * -1": "0",
		"//g:load": "0.25", "//mine:load": "0.25", "/d:data/d:queue/@mine:kind": "gpu", "//load": "", "//*[local-name() = 'load']": "0.25", "namespace-uri(/*)": "urn:data",
		"//none": "", "number(//none)": "", "1 div 0": "",
	} {
		if got, err := find(document, path, map[string]string{"mine": "urn:grid", "d": "urn:data"}); got != want || err != nil {
			t.Errorf("%s is %q (%v), want %q", path, got, err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	variables := []model.RuleVariable{{Name: "__a__", XPath: "//jobs"}, {Name: "__state__", XPath: "data/@state"}, {Name: "__none__", XPath: "number(//none)"}}
	for text, want := range map[string]string{
		"__a__ > 9": "holds", "__a__ > 12": "unmet", "__a__ >= 12": "holds", "__a__ < 100": "holds", "__a__ <= 11.5": "unmet", "__a__ == 12": "holds", "__a__ = 1.2e1": "holds", "__a__ != 12": "unmet",
		"__state__ == ok": "holds", "__state__ == OK": "unmet", "__state__ < p": "holds", "__state__ != 0": "holds", "__state__ > 10": "error", "__a__ < inf": "error",
		"__none__ != 1": "unmet", "__a__ != __none__": "unmet", "//none < 1": "unmet", "boolean(//jobs) == True": "holds",
		"__a__-2 == 10": "holds", "sum(//jobs) > __a__*3": "holds", "__a__/0 > 1": "unmet", "__none__+1 > 0": "unmet", "__state__+1 > 0": "unmet", "concat('ok','.q') == __state__.q": "holds",
		"__a__ == 3*4": "holds", "__a__ > 100/10": "holds", "__a__ > -1": "holds", "'2027-01-02' == 2027-01-02": "holds", "__state__ != ": "holds", "__a__ != ": "holds", "__none__ != ": "unmet",
	} {
		parts := strings.Split(text, " ")
		rule := &model.Rule{Variables: variables, Conditions: []model.RuleCondition{{Metric: "1", Operator: "=", Trigger: "1"}, {Metric: parts[0], Operator: parts[1], Trigger: parts[2]}}}
		got := "holds"
		_, unmet, err := examine(rule, sample, false)
		if refusal := checkExpressions(rule); refusal != nil {
			got = refusal.Error()
		} else if err != nil {
			got = "error"
		} else if unmet != "" {
			got = "unmet"
		}
		if got != want {
			t.Errorf("%s: %s (%s, %v), want %s", text, got, unmet, err, want)
		}
	}
}

func TestBadDocumentsAreRefused(t *testing.T) {
	var attributes string
	for i := range maxAttributes + 1 {
		attributes += fmt.Sprintf(" a%d=''", i)
	}
	for text, want := range map[string]string{
		`<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><a>&c;</a>`: "entities", `<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><a>&b;</a>`: "entities", `<!DOCTYPE a SYSTEM "a.dtd"><a>&b;</a>`: "&b;",
		strings.Repeat("<a>", 1_000_000): "deep", "<a>" + strings.Repeat("<b/>", maxNodes) + "</a>": "more than 500000", "<a" + attributes + "/>": "attributes",
		"<a>" + strings.Repeat(" ", model.MaxXMLBytes) + "</a>": "4 MB",
		"<a/><a/>": "second top", "<a>\n<b></a>": "Line 2", "</a>": "closes nothing", "<a><b/>": "never closed", "<a b='1' b='2'/>": "twice", `{"a": 1}`: "outside", "<!-- -->": "no element",
	} {
		if _, err := parseXML(text); err == nil || model.AsError(err).Code != model.BadXML || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestAnXPathThatWouldTakeAgesIsStopped(t *testing.T) {
	document, err := parseXML("<a>" + strings.Repeat("<b/>", 5000) + "</a>")
	if err == nil {
		_, err = find(document, "count(//b[count(//b[count(//b) > 1]) > 1])", nil)
	}
	if err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInARuleAreNamed(t *testing.T) {
	const good = `<rule applicationName="app" name="r"><status>enabled</status>
<xPathVariable name="__jobs__" xPath="//jobs"/>
<applicationMonitor type="poll" pollPeriod="30" maxActionInvocations="2"><actionCommand>grow __jobs__ __main__</actionCommand></applicationMonitor>
<condition metricXPath="__jobs__" evaluationOperator="&gt;" triggerValue="1"/></rule>`
	for _, c := range [][3]string{
		{"", "", "<nil>"},
		{"<condition", "<condiiton", "Did you mean condition?"}, {"maxActionInvocations", "maxInvocations", "Line 3 of the XML: <applicationMonitor> takes no maxInvocations"},
		{`"2"`, `"0"`, "whole number from 1"}, {`"30"`, `"5m"`, "number of seconds"}, {`"30"`, `"0"`, "number of seconds"}, {"enabled", "off", "enabled or disabled"},
		{` name="r"`, "", "has no name"}, {`"r"`, `"a/b"`, "no /"}, {"grow __jobs__ __main__", " ", "has no actionCommand"}, {"grow", "a && b", "&amp;"}, {"grow", "<b/>", "only text"},
		{"&gt;", "<", "&lt;"}, {"&gt;", "=&gt;", "none of"}, {"//jobs", "//jobs[", "not an XPath"}, {"//jobs", "jobs jobs", "not an XPath"}, {"//jobs", "nothing(a)", "not an XPath"},
		{`XPath="__jobs__"`, `XPath="__job__"`, "Did you mean __jobs__?"}, {"grow __jobs__", "grow __Jobs__", "Did you mean __jobs__?"}, {`XPath="__jobs__"`, `XPath="a[@b='__jobs__']"`, "not one variable"},
		{"</rule>", `<xPathVariable name="__jobs__" xPath="a"/></rule>`, "same name"}, {"</rule>", `<applicationMonitor actionCommand="a"/></rule>`, "give it one"},
		{`"&gt;" triggerValue="1"`, `"!=" triggerValue=""`, "<nil>"}, {`"&gt;" triggerValue="1"`, `"!="`, "has no triggerValue"}, {`"1"`, `""`, "has no triggerValue"},
		{"</rule>", "<name>s</name></rule>", "twice"}, {"</rule>", "loose</rule>", "loose"},
	} {
		rule, err := parseRule(strings.Replace(good, c[0], c[1], 1))
		if err == nil {
			err = checkExpressions(rule)
		}
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%s for %s: got %v, want %q", c[1], c[0], err, c[2])
		}
	}
}

func TestPausesGrowWithFailures(t *testing.T) {
	for want, rule := range map[time.Duration]model.Rule{
		time.Minute: {Type: model.PollRule, Period: time.Second}, 4 * time.Minute: {Type: model.PollRule, Period: time.Second, Failures: 3},
		time.Hour: {Type: model.PollRule, Failures: 1000}, 2 * time.Hour: {Type: model.PollRule, Period: 2 * time.Hour, Failures: 1000},
		time.Second: {Type: model.ReceiveRule}, 10 * time.Second: {Type: model.ReceiveRule, Failures: 2}, 5 * time.Minute: {Type: model.ReceiveRule, Failures: 1000},
	} {
		if got := pause(&rule); got != want {
			t.Errorf("%+v rests %s, want %s", rule, got, want)
		}
	}
}
