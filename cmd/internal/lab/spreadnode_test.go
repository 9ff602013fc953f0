//go:build lab

package lab

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"

	"github.com/insomniacslk/dhcp/iana"

	"cluster/tortuga/cmd/internal/demo/rack"
	"cluster/tortuga/engine/agent"
	"cluster/tortuga/engine/api"
	"cluster/tortuga/store/model"
)

// With this set to "MAC ADDRESS ROOT", the test program is one node of a room. It
// takes orders on its standard input, and answers each with a line.
const nodeVariable = "TORTUGA_LAB_NODE"

func init() {
	settings := strings.Fields(os.Getenv(nodeVariable))
	if len(settings) != 3 {
		return
	}
	mac, _ := net.ParseMAC(settings[0])
	node := roomNode{mac: mac, address: netip.MustParseAddr(settings[1]), root: settings[2]}
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		answer, err := node.obey(context.Background(), orders.Text())
		if err != nil {
			answer = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		fmt.Println(answer)
	}
	os.Exit(0)
}

type roomNode struct {
	mac     net.HardwareAddr
	address netip.Addr
	root    string
	boot    api.BootInfo
}

const liarsPort = 9009

func (n *roomNode) obey(ctx context.Context, order string) (string, error) {
	switch order {
	case "netboot":
		return "ok", n.netBoot(ctx)
	case "first stage":
		return "ok", agent.PrepareRoot(ctx, n.boot.Join, agent.Sandbox(n.root), &http.Client{Transport: &http.Transport{}})
	case "lie":
		listener, err := net.Listen("tcp", fmt.Sprint(":", liarsPort))
		if err == nil {
			go n.garble(listener)
		}
		return "ok", err
	}
	response, err := (&http.Client{Transport: &http.Transport{}}).Get(order)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, response.Body)
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// netBoot goes as far as the kernel's start. The node relays its own DHCP.
func (n *roomNode) netBoot(ctx context.Context) error {
	relay, err := rack.New(n.address, netip.MustParseAddr(installerIP), model.DefaultPorts)
	if err != nil {
		return err
	}
	defer relay.Close()
	machine := &rack.Machine{Rack: relay, MAC: n.mac, Firmware: iana.EFI_X86_64}
	script, err := machine.NetBoot(ctx)
	if err != nil {
		return err
	}
	script.Initrds = script.Initrds[max(0, len(script.Initrds)-1):] // this program has the agent's code already
	files, err := machine.LoadKernel(ctx, script)
	if err != nil {
		return err
	}
	return json.Unmarshal(files[api.BootInfoFile], &n.boot)
}

// garble stands in front of the node's own relay, and changes a bit of all that follows the first chunk.
func (n *roomNode) garble(listener net.Listener) {
	for {
		reader, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer reader.Close()
			relay, err := net.Dial("tcp", netip.AddrPortFrom(n.address, model.DefaultPorts.HTTP).String())
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(relay, reader); _ = relay.Close() }()
			_, err = io.CopyN(reader, relay, model.ChunkSize+1000)
			if err == nil {
				err = os.WriteFile(n.root+".lied", nil, 0o600)
			}
			for piece := make([]byte, 4096); err == nil; {
				if _, err = io.ReadFull(relay, piece); err == nil {
					piece[0] ^= 1
					_, err = reader.Write(piece)
				}
			}
		}()
	}
}
