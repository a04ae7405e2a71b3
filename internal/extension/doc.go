// Package extension groups all that turns a ClusterExtension into objects in the cluster. The controller and
// the command line are both built from it.
//
// A change flows through source (what the spec asks for), decide (the next change), prepare (fetch, render and
// check it), overlap (what stands beside the serving pods), and apply. installation opens what is there:
// the records of release, in the form of manifest. crd handles the life of CRDs, certs issues certificates, rbac
// checks a ServiceAccount, and diff compares releases. cause types what goes wrong, and status reports it.
// diagnose puts that into words for people. objectset takes over from OLM v1's Boxcutter runtime.
//
// Only apply, crd, objectset and release write to the cluster.
// These packages may import budget, bundle, catalog, image, kube and text.
package extension
