package release

import (
	"context"

	helm "helm.sh/helm/v4/pkg/release/v1"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// Import stores a record of what something else has rolled out, with the revision, status, notes, description
// and time that record has. It replaces any record of that revision.
func (r *Release) Import(ctx context.Context, record Record, content Content) (*Record, error) {
	release := &helm.Release{
		Name: r.name, Namespace: r.namespace, Version: record.Revision,
		Info:   &helm.Info{FirstDeployed: record.DeployedAt, LastDeployed: record.DeployedAt},
		Labels: record.Notes.Bundle.labels(),
	}
	release.SetStatus(record.Status, record.Description)
	return r.writeNew(ctx, &record, release, content)
}

// Ref names the index Secret of a record.
func (r *Release) Ref(record *Record) manifest.Ref {
	return manifest.Ref{APIVersion: "v1", Kind: manifest.SecretKind.Kind, Namespace: r.store.namespace, Name: indexName(r.name, record.Revision)}
}
