// Package catalog groups all that reads, stores, queries and serves file-based catalogs. None of it
// writes to a cluster.
//
//   - fbc reads catalog files, and owns their model and the grammar of a skipRange.
//   - rawjson navigates JSON without decoding it.
//   - store keeps catalogs as snapshots on disk, and loader fills it from folders and images.
//   - resolve chooses a bundle, and dependency checks what that requires.
//   - graphql answers queries, and server serves them and OLM v1's routes.
//   - browse and remote are the client's side: the queries, and the way to a ClusterCatalog.
//   - validate finds a catalog's mistakes, author builds a catalog from bundles, and subset cuts one down.
//
// Of the internal packages they may import each other, budget, image and text. author may also import bundle and kube.
package catalog
