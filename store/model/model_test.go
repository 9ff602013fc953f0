package model

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestEverySpellingOfAMACIsOneAddress(t *testing.T) {
	for _, text := range []string{"00:1a:2b:3c:4d:5e", "00-1A-2B-3C-4D-5E", "001a.2b3c.4d5e", "001A2B3C4D5E", " 00:1a:2b:3c:4d:5e\n"} {
		if mac, err := ParseMAC(text); mac != "00:1a:2b:3c:4d:5e" {
			t.Errorf("%q: got %q, %v", text, mac, err)
		}
	}
	for _, text := range []string{"", "00:1a:2b:3c:4d", "00:1a:2b:3c:4d:5ejunk", "00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"} {
		if _, err := ParseMAC(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestNameFormats(t *testing.T) {
	for want, got := range map[string]string{
		"compute-07":  DefaultNameFormat.Name(7),
		"compute-100": DefaultNameFormat.Name(100),
		"r03n012":     NameFormat("R#RRn#NNN").InRack(3).Name(12),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, format := range []NameFormat{"", "n_#N", "#NN", "n#N-#N", "a b#N", "n#N;reboot"} {
		if format.Check() == nil {
			t.Errorf("%q was accepted", format)
		}
	}
}

func TestNodeSpecs(t *testing.T) {
	spec, err := ParseNodeSpec("N[08-10,3], r[1-2]x[1-2],gpu%,log?n.site")
	if want := []string{"n08", "n09", "n10", "n3", "r1x1", "r1x2", "r2x1", "r2x2"}; err != nil || !slices.Equal(spec.Names, want) {
		t.Errorf("got %v, %v", spec.Names, err)
	}
	for name, want := range map[string]bool{"gpu1.private": true, "login.site": true, "login.other": false, "xgpu": false} {
		if spec.MatchesPattern(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
	for _, text := range []string{"n[1-", "n1]", "n[3-1]", "n[a]", "n[]", "n[1-200001]", "n[1-1000]x[1-1000]", "n[0-2147483647]"} {
		if _, err := ParseNodeSpec(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestFoldedNamesExpandToTheSameNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var names []string
		for range random.IntN(40) {
			names = append(names, fmt.Sprintf("%s%0*d", []string{"n", "r1-n", "gpu-"}[random.IntN(3)], random.IntN(4), 90+random.IntN(20)))
		}
		slices.SortFunc(names, CompareNames)
		names = slices.Compact(names)
		spec, err := ParseNodeSpec(Fold(names))
		if slices.SortFunc(spec.Names, CompareNames); err != nil || !slices.Equal(spec.Names, names) {
			t.Fatalf("%v folded to %s and came back as %v (%v)", names, Fold(names), spec.Names, err)
		}
	}
	if got := Fold([]string{"n100.x", "n099.x", "login", "n098", "n102"}); got != "login,n[098-100,102]" {
		t.Errorf("got %s", got)
	}
}

func TestEachNumberMakesItsOwnValidNameInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	pick := func(parts ...string) string { return parts[random.IntN(len(parts))] }
	for range 2000 {
		format := NameFormat(pick("n", "Node-", "r#RR-", "n1") + pick("#N", "#NN", "#NNNN") + pick("", "x", "0", ".site")).InRack(random.IntN(200))
		number := 1 + random.IntN([]int{12, 1200, 120_000}[random.IntN(3)])
		name, next := format.Name(number), format.Name(number+1)
		back, _ := format.Number(ShortName(name))
		if _, err := ParseHostName(name); err != nil || back != number || CompareNames(name, next) >= 0 {
			t.Fatalf("%s: %d makes %s, before %s, and reads back as %d (%v)", format, number, name, next, back, err)
		}
	}
}

func TestCandidatesAreRisingHostAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		base := netip.AddrFrom4([4]byte{255, 255, byte(252 + random.IntN(4)), byte(random.IntN(256))})
		network := Network{Prefix: netip.PrefixFrom(base, 22+random.IntN(9)).Masked(), Increment: 1 + random.IntN(300)}
		if network.HasHost(base) && random.IntN(2) == 0 {
			network.StartIP = base
		}
		var last netip.Addr
		for i := 0; ; i++ {
			addr, ok := network.Candidate(i)
			if !ok && i > 0 {
				break
			}
			if index, fits := network.IndexOf(addr); !fits || index != i || !network.HasHost(addr) || addr.Compare(last) <= 0 {
				t.Fatalf("%+v: candidate %d is %s", network, i, addr)
			}
			last = addr
		}
	}
}

func TestAMACListIsTheSameHoweverItWasSaved(t *testing.T) {
	want := []MACRow{{MAC: "52:54:00:00:00:01", IP: "10.0.0.5", Name: "alpha"}, {MAC: "52:54:00:00:00:0a"}}
	for _, text := range []string{
		"52:54:00:00:00:01 10.0.0.5 alpha\n52:54:00:00:00:0a",
		"# rack 1\r\n\r\nALPHA\t525400000001\t10.0.0.5 # login\r\n\t52-54-00-00-00-0A\t\r\n",
		"Rack 1, exported 2027-01-02 10:30\n\nHost Name;MAC Address;IP\n\"alpha\";\"5254.0000.0001\";10.0.0.5\n;;\n;5254.0000.000a;\n",
		"rack,name,notes,mac,ip\n1,alpha,\"new, spare\",52:54:00:00:00:01,10.0.0.5\n1,,,52:54:00:00:00:0a,\n",
		"Hostname,PXE MAC,iDRAC IP,IP\nalpha,52:54:00:00:00:01,10.9.9.9,10.0.0.5\n,52:54:00:00:00:0a,10.9.9.8 # moved, 10.0.0.9\n",
		"Machine,PXE MAC,eth0 IP,iDRAC9 IP,BMC MAC,System\nalpha,52:54:00:00:00:01,10.0.0.5,10.9.9.9,52:54:00:00:09:01,R640\n,52:54:00:00:00:0a,,10.9.9.8,,R640\n",
		"MAC list of rack one\n52:54:00:00:00:01 10.0.0.5 alpha\n52:54:00:00:00:0a",
		"mac ip name\r52:54:00:00:00:01 alpha 10.0.0.5\r52:54:00:00:00:0a\r",
	} {
		list, err := ParseMACList(text)
		for i := range list.Rows {
			list.Rows[i].Line = 0
		}
		if err != nil || !slices.Equal(list.Rows, want) {
			t.Errorf("%q: got %+v, %v", text, list.Rows, err)
		}
	}
}

func TestAMACListNamesEachBadLine(t *testing.T) {
	const good = "52:54:00:00:00:09 n9\n"
	for text, want := range map[string]string{
		"52:54:00:00:00\n" + good:                 "line 1",
		"52:54:00:00:00:0g n1\n" + good:           "line 1",
		"5.254E+11\n" + good:                      "line 1",
		"n1\n" + good:                             "line 1: n1 has no MAC",
		"n1 10.0.0.1\n" + good:                    "line 1: no MAC",
		good + "\nspare\n":                        "line 3: no MAC",
		good + "52:54:00:00:00:01 10.0.0.300":     "line 2",
		good + "52:54:00:00:00:01 10.0.0.1O":      "line 2: \"10.0.0.1O\" is not an IPv4",
		good + "52:54:00:00:00:01 a b":            "line 2: either",
		good + "52:54:00:00:00:01 525400000002":   "line 2: two MAC",
		good + "52:54:00:00:00:01 $(reboot)\nx\n": "line 3",
		"Name,BMC MAC\nn1,52:54:00:00:00:01":      "line 2: no MAC",
		"n1,TBD\n" + good:                         "line 1: n1 has no MAC",
		"52:54:00:12\n" + good:                    "line 1",
		"mac rack\n" + good:                       "line 1: this could be a title or a header",
		"mac,notes\n52:54:00:00:00:01,\"replaces\n52:54:00:00:00:02\"\n": "line 2: a quoted cell",
		"just a title\n": "no MAC address",
	} {
		if _, err := ParseMACList(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

func TestKernelParametersCannotBecomeLoaderCommands(t *testing.T) {
	if err := CheckKernelParams(`console=ttyS0,115200 quiet dyndbg="file a.c +p" x=$HOME`); err != nil {
		t.Error(err)
	}
	for _, params := range []string{"a\nshell", "a || shell", "a && shell", "a ; shell", "x=${net0/mac}", "a #b", `a\`} {
		if CheckKernelParams(params) == nil {
			t.Errorf("%q was accepted", params)
		}
	}
}
