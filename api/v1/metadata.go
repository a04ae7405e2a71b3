package v1

// Labels.
const (
	// MetadataNameLabel holds a ClusterCatalog's own name, so that a selector can name it.
	MetadataNameLabel = "olm.operatorframework.io/metadata.name"
	// OwnerKindLabel is ClusterExtension on every object that an extension manages.
	OwnerKindLabel = "olm.operatorframework.io/owner-kind"
	// OwnerNameLabel names the extension that manages an object. A name of more than 63 characters
	// is cut and ends in a hash.
	OwnerNameLabel = "olm.operatorframework.io/owner-name"
)

// Annotations.
const (
	// UseServiceAccountAnnotation, set to "true" on an extension that was taken over from OLM v1,
	// makes Chandler impersonate its spec.serviceAccount.
	UseServiceAccountAnnotation = "olm.operatorframework.io/use-service-account"
	// KeptFromPackageAnnotation marks a CRD that an uninstall left in place. An extension of the
	// package that it names may adopt the CRD.
	KeptFromPackageAnnotation = "olm.operatorframework.io/kept-from-package"
)

// Finalizers. They have OLM v1's names, so that either controller can finish a deletion.
const (
	CatalogFinalizer          = "olm.operatorframework.io/delete-server-cache"
	ExtensionUnpackFinalizer  = "olm.operatorframework.io/cleanup-unpack-cache"
	ExtensionContentFinalizer = "olm.operatorframework.io/cleanup-contentmanager-cache"
)
