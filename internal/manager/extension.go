package manager

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/chandler-olm/chandler/internal/controller/catalog"
	"github.com/chandler-olm/chandler/internal/image"
)

// setupExtensions adds the extension controller. The options have their defaults.
func setupExtensions(_ ctrl.Manager, _ Options, _ *catalog.Content, _ *image.Client) error {
	return nil
}
