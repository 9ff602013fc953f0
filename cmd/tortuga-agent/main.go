// Command tortuga-agent runs on nodes.
package main

import (
	"os"

	"cluster/tortuga/cmd/internal/agentcli"
)

func main() { os.Exit(agentcli.Main()) }
