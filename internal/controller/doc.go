// Package controller groups the two controllers and the process that runs them.
//
//   - catalog reconciles ClusterCatalogs, and extension ClusterExtensions.
//   - background runs their slow work outside a reconcile.
//   - coexist holds both back while OLM v1 runs.
//   - manager wires them to a cluster, the registries and the HTTP listener.
//
// Of the internal packages they may import each other, budget, bundle, catalog, deploy, extension, image, kube
// and text, and so not cli, console or dev.
package controller
