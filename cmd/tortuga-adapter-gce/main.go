// Command tortuga-adapter-gce is the resource adapter for Google Compute Engine.
package main

import (
	"os"

	"cluster/tortuga/adapters/gce"
)

func main() { os.Exit(gce.Program.Main()) }
