// Package sandboxtest starts a control plane for the tests of a package.
package sandboxtest

import (
	"context"
	"os"

	"github.com/chandler-olm/chandler/internal/sandbox"
)

// Start is for TestMain. It never tries the download: what is not cached is built from source.
func Start(opts sandbox.Options) (*sandbox.ControlPlane, error) {
	opts.Offline = true
	if opts.Progress == nil {
		opts.Progress = os.Stderr
	}
	return sandbox.StartControlPlane(context.Background(), opts)
}
