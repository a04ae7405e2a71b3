package cause

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/extension/source"
)

var kiln = &v1.ClusterExtension{
	ObjectMeta: metav1.ObjectMeta{Name: "kiln"},
	Spec:       v1.ClusterExtensionSpec{Namespace: "pottery", Source: source.FromCatalogs("kiln-operator")},
}

func TestErrorsAreTakenApartWithoutLosingWordsOrTypes(t *testing.T) {
	a, b := errors.New("a"), About(manifest.Ref{Kind: "Secret", Namespace: "pottery", Name: "key"}, v1.CauseObjectNotOwned, "b")
	assert.Empty(t, Of(nil))
	assert.Equal(t, []v1.Cause{
		{Type: v1.CauseRequestFailed, Message: "a"},
		{Type: v1.CauseObjectNotOwned, Object: "Secret pottery/key", Message: "b"},
	}, Of(errors.Join(a, errors.Join(b, a))))

	assert.True(t, Is(fmt.Errorf("reading: %w", budget.ErrTooLarge), v1.CauseReleaseTooLarge))

	wrapped := Of(errors.Join(fmt.Errorf("both %w and %w", a, b), b))
	assert.Equal(t, []string{"both a and b", "b"}, Messages(wrapped))
	assert.Equal(t, v1.CauseObjectNotOwned, wrapped[0].Type)
}

func TestEveryTypeIsKnownAndDocumentedAndEveryObstacleHasANextStep(t *testing.T) {
	declared, err := os.ReadFile("../../../api/v1/causes.go")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../../docs/faults.md")
	require.NoError(t, err)
	constants := regexp.MustCompile(`CauseType = "(\w+)"`).FindAllStringSubmatch(string(declared), -1)
	assert.Len(t, types, len(constants))
	for _, constant := range constants {
		kind := v1.CauseType(constant[1])
		assert.Contains(t, types, kind)
		assert.True(t, regexp.MustCompile("`"+constant[1]+"`").Match(manual), "docs/faults.md lacks %s", kind)
		if class := ClassOf(kind); class != Underway && class != Note {
			assert.NotEmpty(t, Listed(kiln, []v1.Cause{{Type: kind}})[0].Next, kind)
		}
	}
}

func TestANextStepIsACommandThatAShellTakes(t *testing.T) {
	listed := Listed(kiln, []v1.Cause{{Type: v1.CauseMissingServiceAccount, Object: "ServiceAccount pottery/installer"}})
	assert.Equal(t, `Create the ServiceAccount, and grant it its rights: kubectl create serviceaccount installer -n pottery
Or remove spec.serviceAccount, so that the controller uses its own rights: kubectl patch clusterextension kiln --type=merge -p '{"spec":{"serviceAccount":null}}'`, listed[0].Next)
	assert.Len(t, Advise(kiln, v1.Cause{Type: v1.CausePackageNotFound}, v1.Cause{Type: v1.CauseAwaitingCatalog}), 1)
}
