package fbc

import "iter"

// Description is a bundle as a cel constraint sees it.
type Description struct {
	Name, Version string
	// Properties yields those whose type [Describes], and may read them only then. It is nil if they are not known.
	Properties iter.Seq[Property]
}

// Describes is false for the types of properties that only carry a bundle's manifests, or a part of them.
func Describes(propertyType string) bool {
	return propertyType != PropertyBundleObject && propertyType != PropertyCSVMetadata
}
