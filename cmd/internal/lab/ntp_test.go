//go:build lab

package lab

import (
	"regexp"
	"testing"
)

func TestChronyGetsTheTimeFromTheInstaller(t *testing.T) {
	in := quickstart(t)
	in.Run("enable-component -p ntp")
	node := host(t, "clock", "52:54:00:00:00:09", "br0")
	sh(t, "%s ip addr add 10.77.0.9/16 dev eth0", node)
	// -Q only measures. Both ends read one clock, so the answer is near zero.
	output := sh(t, "%s chronyd -Q -t 60 -u root -f /dev/null 'server %s iburst' 'pidfile %s/pid'", node, installerIP, t.TempDir())
	if !regexp.MustCompile(`clock wrong by -?0\.\d+ seconds \(ignored\)`).MatchString(output) {
		t.Error(output)
	}
}
