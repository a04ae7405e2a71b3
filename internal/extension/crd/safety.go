package crd

import (
	"context"
	"errors"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/kube/crdsafety"
)

// listTimeout bounds the reading of one CRD's objects.
const listTimeout = 2 * time.Minute

// Enforcement returns the level of CRD safety that an extension asks for.
func Enforcement(extension *v1.ClusterExtension) crdsafety.Mode {
	if install := extension.Spec.Install; install != nil && install.Preflight != nil && install.Preflight.CRDUpgradeSafety != nil {
		return crdsafety.Mode(install.Preflight.CRDUpgradeSafety.Enforcement)
	}
	return crdsafety.Strict
}

// IsRefusal reports whether an error is the verdict of [Client.Check], and not a failure to reach one.
func IsRefusal(err error) bool {
	return cause.Is(err, v1.CauseUnsafeCRDChange) || cause.Is(err, v1.CauseStrictCRDSafety)
}

// Check judges the replacement of the cluster's CRD by a release's. dropsVersions reports a safe one that
// the API server will take only after [Client.DropStoredVersions].
func (c Client) Check(ctx context.Context, mode crdsafety.Mode, object manifest.Object) (dropsVersions bool, err error) {
	live, next, err := c.pair(ctx, object)
	if next == nil {
		return false, err
	}
	dropped := crdsafety.DroppedVersions(live.CustomResourceDefinition, next)
	// No level of enforcement gets past what the API server itself refuses.
	if mode == crdsafety.None && live.Spec.Scope != next.Spec.Scope {
		mode = crdsafety.StoredObjects
	}
	if err := c.compare(ctx, mode, live, next); err != nil || len(dropped) == 0 {
		return false, err
	}
	if used, err := c.InUse(ctx, live, nil); !used {
		return err == nil, err
	}
	return false, cause.About(object.Ref, v1.CauseUnsafeCRDChange,
		"%s drops the version %s, in which objects may be stored; migrate them and take the version out of the CRD's status.storedVersions",
		object.Ref, strings.Join(dropped, ", "))
}

// pair returns the cluster's CRD and the release's, or nil for that if the cluster has none.
func (c Client) pair(ctx context.Context, object manifest.Object) (Live, *apiextensionsv1.CustomResourceDefinition, error) {
	live, found, err := c.fetch(ctx, object.Ref)
	if !found {
		return live, nil, err
	}
	next := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Content.Object, next); err != nil {
		return live, nil, cause.About(object.Ref, v1.CauseUnusableBundle, "%s is malformed: %w", object.Ref, err)
	}
	return live, next, nil
}

func (c Client) compare(ctx context.Context, mode crdsafety.Mode, live Live, next *apiextensionsv1.CustomResourceDefinition) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	err := crdsafety.Check(ctx, mode, live.CustomResourceDefinition, next, crdsafety.NewLister(c.Session.Kube.CoreV1().RESTClient(), live.CustomResourceDefinition))
	switch refusal, refused := errors.AsType[*crdsafety.Refusal](err); {
	case !refused:
		return err
	case refusal.OnlyStrict():
		return cause.About(live.Ref, v1.CauseStrictCRDSafety, "%w", err)
	}
	return cause.About(live.Ref, v1.CauseUnsafeCRDChange, "%w", err)
}
