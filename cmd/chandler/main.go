// Command chandler installs and upgrades Kubernetes operators from catalogs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/chandler-olm/chandler/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
