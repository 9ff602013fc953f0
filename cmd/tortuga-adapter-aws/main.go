// Command tortuga-adapter-aws is the resource adapter for Amazon EC2.
package main

import (
	"os"

	"cluster/tortuga/adapters/aws"
)

func main() { os.Exit(aws.Program.Main()) }
