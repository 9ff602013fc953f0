// Command tortuga is the workbench, every command, and the engine.
package main

import (
	"os"

	"cluster/tortuga/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
