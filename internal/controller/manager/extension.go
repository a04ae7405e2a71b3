package manager

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/chandler-olm/chandler/internal/controller/catalog"
	"github.com/chandler-olm/chandler/internal/controller/extension"
	"github.com/chandler-olm/chandler/internal/image"
)

// setupExtensions adds the extension controller. The options have their defaults.
func setupExtensions(mgr ctrl.Manager, opts Options, catalogs *catalog.Content, images *image.Client) error {
	return extension.Setup(mgr, extension.Options{
		SystemNamespace: opts.SystemNamespace, Catalogs: catalogs, Images: images, Clock: opts.Clock, Budget: opts.Store.Budget,
	})
}
