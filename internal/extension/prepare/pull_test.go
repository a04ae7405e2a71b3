package prepare

import (
	"context"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/catalog/fbc"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/release"
	"github.com/chandler-olm/chandler/internal/image"
)

type oneBundle image.Pulled

func (b oneBundle) PullBundle(context.Context, string, ...*v1.Verification) (image.Pulled, error) {
	return image.Pulled(b), nil
}

func TestOnlyTheStartOfALongMinimumVersionIsRemembered(t *testing.T) {
	puller := &Puller{Images: oneBundle{Files: fstest.MapFS{
		"metadata/annotations.yaml": {Data: []byte("annotations: {operators.operatorframework.io.bundle.package.v1: kiln}")},
		"manifests/csv.yaml": {Data: []byte("{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: kiln}, " +
			"spec: {version: 1.0.0, minKubeVersion: 99.0.0-" + strings.Repeat("a", 10_000) + "}}")},
	}}}
	_, err := puller.Pull(t.Context(), release.Bundle{Image: "kiln.test/1"}, "", decide.Trust{})
	require.NoError(t, err)
	remembered := puller.minKubeVersion(&fbc.Bundle{Image: "kiln.test/1"})
	assert.Len(t, remembered, fbc.MaxVersionBytes)
	assert.EqualValues(t, 99, version.MustParseGeneric(remembered).Major())
}
