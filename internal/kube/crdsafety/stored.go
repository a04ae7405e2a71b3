package crdsafety

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PrimaryVersion is the best one to read objects through: the storage version if it is served, since
// that needs no conversion webhook. It is empty if no version is served.
func PrimaryVersion(crd *apiextensionsv1.CustomResourceDefinition) string {
	name := ""
	for _, version := range crd.Spec.Versions {
		if version.Served && (version.Storage || name == "") {
			name = version.Name
		}
	}
	return name
}

// reading is one listing of the objects, and the versions of the new CRD that they must fit.
type reading struct {
	version string
	targets []string
}

// readings plans the fewest listings that show all harm. The first is of the primary version.
func readings(live, next *definition) []reading {
	primary := PrimaryVersion(live)
	all := []reading{{version: primary}}
	oldStorage, newStorage := storageVersion(live), storageVersion(next)
	changed := func(from, to string) bool {
		return live.Spec.PreserveUnknownFields != next.Spec.PreserveUnknownFields || !reflect.DeepEqual(schemaOf(live, from), schemaOf(next, to))
	}
	for _, version := range live.Spec.Versions {
		kept := findVersion(next, version.Name)
		inUse := kept != nil && (kept.Served || kept.Storage || slices.Contains(live.Status.StoredVersions, version.Name))
		switch {
		case !inUse || !changed(version.Name, version.Name):
		case version.Name == primary, !version.Served && version.Storage && !convertsByWebhook(live):
			all[0].targets = append(all[0].targets, version.Name)
		case version.Served:
			all = append(all, reading{version.Name, []string{version.Name}})
		}
	}
	// Without a webhook, the next write moves an object to the new storage version just as it is.
	if newStorage != oldStorage && !convertsByWebhook(next) && changed(primary, newStorage) && !slices.Contains(all[0].targets, newStorage) {
		all[0].targets = append(all[0].targets, newStorage)
	}
	return all
}

// assess finds the objects that next would harm.
func assess(ctx context.Context, live, next *definition, stored Lister) (*Impact, error) {
	if PrimaryVersion(live) == "" {
		return nil, errors.New("it serves no version through which to read them")
	}
	if stored == nil {
		return nil, errors.New("there is no cluster to read them from")
	}
	// Nothing tells which version an object is stored in, so a dropped one may hold any of them.
	harmToAll := ""
	if dropped := DroppedVersions(live, next); len(dropped) > 0 {
		harmToAll = "may be stored as " + strings.Join(dropped, " or ")
	} else if live.Spec.Scope != next.Spec.Scope {
		harmToAll = "would change its scope"
	}

	impact, harms := &Impact{}, map[string]string{}
	for i, reading := range readings(live, next) {
		if i > 0 && (impact.Stored == 0 || harmToAll != "") {
			break
		}
		judge := newJudge(live, next, reading)
		var judgeErr error
		err := stored(ctx, reading.version, func(object *unstructured.Unstructured) error {
			if i == 0 {
				impact.Stored++
			}
			name, harm := strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"), harmToAll
			if harm == "" && harms[name] == "" {
				harm, judgeErr = judge.harm(ctx, object)
			}
			if harm != "" {
				harms[name] = harm
			}
			return judgeErr
		})
		if judgeErr != nil {
			return nil, judgeErr
		}
		// A version that is only a view can go unread while the conversion webhook is down: what is
		// stored has been judged, and the upgrade may be the webhook's cure.
		onlyView := i > 0 && convertsByWebhook(live) && reading.version != storageVersion(next)
		if err != nil && (!onlyView || ctx.Err() != nil || errors.Is(err, errCutShort) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) {
			return nil, fmt.Errorf("listing them as %s: %w", reading.version, err)
		}
	}
	impact.Affected = len(harms)
	for _, name := range slices.Sorted(maps.Keys(harms))[:min(len(harms), shownExamples)] {
		impact.Examples = append(impact.Examples, name+" "+harms[name])
	}
	return impact, nil
}
