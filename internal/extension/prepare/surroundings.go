package prepare

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/apply"
	"github.com/chandler-olm/chandler/internal/extension/cause"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/rbac"
	"github.com/chandler-olm/chandler/internal/kube/policyrule"
)

// checkDependencies holds what the catalog says the bundle needs against the cluster. It installs nothing.
func (p *preparation) checkDependencies(ctx context.Context) error {
	listing := p.change.Listing
	if listing == nil || len(listing.Requires) == 0 {
		return nil
	}
	installed, err := p.env.Packages(ctx)
	if err != nil {
		return err
	}
	return decide.CheckDependencies(listing, installed, p.env.Planned.Serves(p.Session.Cluster), p.catalogs)
}

// Serves returns a function that reports whether a cluster will have an API.
func (p Planned) Serves(cluster *apply.Cluster) func(fbc.GVK) (bool, error) {
	return func(api fbc.GVK) (bool, error) {
		if served, known := p.APIs[api]; known {
			return served, nil
		}
		return cluster.Serves(schema.GroupVersionKind(api))
	}
}

// checkSurroundings makes sure of what the objects need from the cluster: their namespaces and APIs, and
// the ServiceAccount's permissions. It is cheap enough to repeat often.
func (p *preparation) checkSurroundings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	defined, home := manifest.DefinedKinds(p.Draft.Objects), p.Extension.Spec.Namespace
	namespaces := map[string]bool{home: true}
	var failures []error
	for _, object := range p.Draft.Objects {
		if _, own := defined[object.ID().GroupKind]; !own && !p.env.Planned.APIs[fbc.GVK(object.GVK())] && (!p.createsConditionCRD || !object.Is(manifest.ConditionKind)) {
			failures = append(failures, p.Session.CheckAPI(object.Ref))
		}
		if object.Namespace != "" {
			namespaces[object.Namespace] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		if name != home || !p.env.Planned.Namespace {
			failures = append(failures, p.Require(ctx, manifest.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}, v1.CauseMissingNamespace))
		}
	}
	account := p.Account()
	if account.Name != "" && p.env.Planned.Namespace {
		failures = append(failures, cause.About(account, v1.CauseMissingServiceAccount, "the namespace %s is new, so it has no ServiceAccount %s; create both first", home, account.Name))
	}
	if err := errors.Join(failures...); err != nil || account.Name == "" {
		return err
	}
	return p.checkPermissions(ctx, account)
}

func (p *preparation) checkPermissions(ctx context.Context, account manifest.Ref) error {
	if err := p.Require(ctx, account, v1.CauseMissingServiceAccount); err != nil {
		return err
	}
	acting, err := p.Session.Acting()
	if err != nil {
		return err
	}
	applied := slices.Clone(p.Draft.Objects)
	for _, object := range p.First {
		if entry, _ := manifest.Find(manifest.Entries(p.Draft.Objects), object.Ref); entry != object.Entry {
			applied = append(applied, object)
		}
	}
	// What is applied must one day be uninstalled, and sooner if it has to be recreated.
	remove := manifest.Contents(p.Draft.Objects)
	for _, ref := range p.Draft.Notes.Prune {
		remove = append(remove, ref.Stub())
	}
	missing, err := rbac.Missing(ctx, acting, p.Session.Mapper(), manifest.Contents(applied), remove)
	if errors.Is(err, policyrule.ErrTooMany) {
		return cause.Errorf(v1.CauseReleaseTooLarge, "the permissions of %s cannot be checked: %w", account, err)
	}
	if err != nil {
		return fmt.Errorf("checking the permissions of %s: %w", account, err)
	}
	if len(missing) > 0 {
		return cause.About(account, v1.CauseMissingPermissions, "%s lacks permission to:\n  %s", account, strings.Join(missing, "\n  "))
	}
	return nil
}
