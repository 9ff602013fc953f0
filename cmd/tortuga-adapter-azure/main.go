// Command tortuga-adapter-azure is the resource adapter for Microsoft Azure.
package main

import (
	"os"

	"cluster/tortuga/adapters/azure"
)

func main() { os.Exit(azure.Program.Main()) }
