// Command tortuga-adapter-vsphere is the resource adapter for VMware vSphere.
package main

import (
	"os"

	"cluster/tortuga/adapters/vsphere"
)

func main() { os.Exit(vsphere.Program.Main()) }
