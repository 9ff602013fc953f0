// Command tortuga-adapter-openstack is the resource adapter for OpenStack.
package main

import (
	"os"

	"cluster/tortuga/adapters/openstack"
)

func main() { os.Exit(openstack.Program.Main()) }
