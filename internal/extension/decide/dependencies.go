package decide

import (
	"errors"
	"slices"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/dependency"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/source"
)

// InstalledVersions lists the versions of each package that the extensions, but for one, have installed.
func InstalledVersions(extensions []v1.ClusterExtension, without string) map[string][]string {
	installed := map[string][]string{}
	for _, other := range extensions {
		if other.Status.Install != nil && other.DeletionTimestamp == nil && other.Name != without {
			name := source.Package(&other)
			installed[name] = append(installed[name], other.Status.Install.Bundle.Version)
		}
	}
	return installed
}

func fromAll[T any](catalogs []Catalog, ask func(Content) []T) (all []T) {
	for _, catalog := range catalogs {
		all = append(all, ask(catalog.Content)...)
	}
	return all
}

// CheckDependencies holds what a bundle requires against a cluster, and names providers from the catalogs.
func CheckDependencies(listing *fbc.Bundle, installed map[string][]string, hasAPI func(fbc.GVK) (bool, error), catalogs []Catalog) error {
	catalogs = slices.DeleteFunc(slices.Clone(catalogs), func(c Catalog) bool { return !c.Enabled() || c.Content == nil })
	self := fbc.Description{Name: listing.Name}
	if listing.Properties != nil {
		self.Properties = slices.Values(listing.Properties)
	}
	err := dependency.Check(listing.Requires, dependency.Environment{
		HasAPI:    hasAPI,
		Installed: installed,
		Own:       listing.Provides,
		Self:      self,
		APIProviders: func(api fbc.GVK) []string {
			return fromAll(catalogs, func(c Content) []string { return c.Providers(api) })
		},
		PackageNames: func() []string {
			return slices.Compact(slices.Sorted(slices.Values(fromAll(catalogs, Content.PackageNames))))
		},
		Describe: func(name string) []fbc.Description {
			return fromAll(catalogs, func(c Content) []fbc.Description { return c.Describe(name) })
		},
		HasPackage: func(name, versions string) bool {
			return slices.ContainsFunc(catalogs, func(catalog Catalog) bool {
				offer, found := catalog.Content.Package(name)
				return found && slices.ContainsFunc(offer.Bundles, func(b fbc.Bundle) bool { return dependency.InRange(b.Version, versions) })
			})
		},
	})
	switch _, unmet := errors.AsType[*dependency.UnmetError](err); {
	case unmet:
		return cause.Errorf(v1.CauseUnmetDependency, "bundle %s: %w", listing.Name, err)
	case errors.Is(err, dependency.ErrUnsupported):
		return cause.Errorf(v1.CauseUnsupportedDependency, "bundle %s: %w", listing.Name, err)
	}
	return err
}
