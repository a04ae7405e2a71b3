package store

import "github.com/chandler-olm/chandler/internal/catalog/fbc"

// Describe returns a package's bundles. Their properties may be most of the catalog, so each use reads them from
// the file. A bundle that a damaged file has lost has none.
func (s *Snapshot) Describe(name string) (descriptions []fbc.Description) {
	i, found := s.FindPackage(name)
	if !found {
		return nil
	}
	pkg := &s.index.Packages[i]
	for b, model := range pkg.Model.Bundles {
		descriptions = append(descriptions, fbc.Description{Name: model.Name, Version: model.Version, Properties: func(yield func(fbc.Property) bool) {
			object, err := s.Read(pkg.Bundles[b].Object, new([]byte))
			if err != nil {
				return
			}
			for property := range object.Get("properties").Elements() {
				if kind := property.Get("type").Text(); fbc.Describes(kind) && !yield(fbc.Property{Type: kind, Value: property.Get("value").Bytes()}) {
					return
				}
			}
		}})
	}
	return descriptions
}
