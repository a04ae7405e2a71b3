package manifest

import (
	"hash/maphash"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ShareSchemas makes the schemas of CRDs hold each value once. They are most of a release, and repeat themselves,
// from {type: string} to whole pod templates. Nobody may change them afterwards.
func ShareSchemas(objects []*unstructured.Unstructured) {
	known := valuesByHash{}
	for _, object := range objects {
		if object.GetKind() != CRDKind.Kind {
			continue
		}
		for _, version := range Maps(object.Object, "spec", "versions") {
			if schema, found := version["schema"]; found {
				version["schema"], _ = known.share(schema)
			}
		}
	}
}

type valuesByHash map[uint64]any

var seed = maphash.MakeSeed()

// share returns the known value that equals this one, which it adds if there is none.
func (known valuesByHash) share(value any) (_ any, hash uint64) {
	var equal bool
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			shared, childHash := known.share(child)
			// A sum does not depend on the order of the keys.
			value[key], hash = shared, hash+maphash.Comparable(seed, [2]uint64{maphash.String(seed, key), childHash})
		}
		other, isMap := known[hash].(map[string]any)
		equal = isMap && maps.EqualFunc(value, other, identical)
	case []any:
		hash = 1 // An empty map has 0.
		for i, child := range value {
			shared, childHash := known.share(child)
			value[i], hash = shared, maphash.Comparable(seed, [2]uint64{hash, childHash})
		}
		other, isList := known[hash].([]any)
		equal = isList && slices.EqualFunc(value, other, identical)
	default:
		hash = maphash.Comparable(seed, value)
		equal = known[hash] == value
	}
	if equal {
		return known[hash], hash
	}
	known[hash] = value
	return value, hash
}

// identical compares shared values, and so need not look inside them.
func identical(a, b any) bool {
	switch a.(type) {
	case map[string]any, []any:
		x, y := reflect.ValueOf(a), reflect.ValueOf(b)
		return x.Kind() == y.Kind() && x.UnsafePointer() == y.UnsafePointer()
	}
	return a == b
}
