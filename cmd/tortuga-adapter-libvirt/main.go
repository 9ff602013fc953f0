// Command tortuga-adapter-libvirt is the resource adapter for libvirt.
package main

import (
	"os"

	"cluster/tortuga/adapters/libvirt"
)

func main() { os.Exit(libvirt.Program.Main()) }
