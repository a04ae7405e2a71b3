package extension

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/change"
	"github.com/chandler-olm/chandler/internal/dependency"
	"github.com/chandler-olm/chandler/internal/fbc"
)

// checkDependencies holds what the catalog says the next bundle needs against the cluster. It installs nothing.
func (r *reconciler) checkDependencies(ctx context.Context, s *state) error {
	listing := s.next.Listing
	if listing == nil || len(listing.Requires) == 0 {
		return nil
	}
	var extensions v1.ClusterExtensionList
	if err := r.cache.List(ctx, &extensions, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing ClusterExtensions: %w", err)
	}
	installed := map[string][]string{}
	for _, other := range extensions.Items {
		if other.Status.Install != nil && other.DeletionTimestamp == nil && other.Name != s.Extension.Name {
			name := other.Spec.Source.Catalog.PackageName
			installed[name] = append(installed[name], other.Status.Install.Bundle.Version)
		}
	}
	catalogs := slices.DeleteFunc(slices.Clone(s.catalogs), func(c change.Catalog) bool { return !c.Enabled() || c.Content == nil })

	err := dependency.Check(listing.Requires, dependency.Environment{
		HasAPI:    func(api fbc.GVK) (bool, error) { return r.cluster.Serves(schema.GroupVersionKind(api)) },
		Installed: installed,
		Own:       listing.Provides,
		APIProviders: func(api fbc.GVK) (packages []string) {
			for _, catalog := range catalogs {
				packages = append(packages, catalog.Content.Providers(api)...)
			}
			slices.Sort(packages)
			return slices.Compact(packages)
		},
		HasPackage: func(name, versions string) bool {
			return slices.ContainsFunc(catalogs, func(catalog change.Catalog) bool {
				offer, found := catalog.Content.Package(name)
				return found && slices.ContainsFunc(offer.Bundles, func(b fbc.Bundle) bool { return dependency.InRange(b.Version, versions) })
			})
		},
	})
	if err != nil {
		return fmt.Errorf("bundle %s: %w", listing.Name, err)
	}
	return nil
}
