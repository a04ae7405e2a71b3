package change

import (
	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/release"
)

// TakenOver reports whether OLM v1 installed an extension. Status remembers it for when the records are
// gone, and a status without an observed generation is still OLM v1's own.
func TakenOver(extension *v1.ClusterExtension, history release.History) bool {
	status := extension.Status
	return history.TakenOver() || status.TakenOver || status.Install != nil && status.ObservedGeneration == 0
}

// ServiceAccount returns whom to impersonate, if anyone, and whether the spec names one that is ignored.
// OLM v1 ignores the field, so on its releases the account may have lost its rights long ago.
func ServiceAccount(extension *v1.ClusterExtension, history release.History) (name string, ignored bool) {
	named := extension.Spec.ServiceAccount
	switch {
	case named == nil || named.Name == "":
		return "", false
	case TakenOver(extension, history) && extension.Annotations[v1.UseServiceAccountAnnotation] != "true":
		return "", true
	}
	return named.Name, false
}
