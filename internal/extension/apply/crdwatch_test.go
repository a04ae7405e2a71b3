package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/chandler-olm/chandler/test/support/sandboxtest"
)

func TestAWatchedCRDHasAllButItsSpec(t *testing.T) {
	for name, contentType := range map[string]string{"protobuf": runtime.ContentTypeProtobuf, "json": runtime.ContentTypeJSON} {
		t.Run(name, func(t *testing.T) {
			asking := rest.CopyConfig(config)
			asking.ContentType = contentType
			httpClient, err := rest.HTTPClientFor(asking)
			require.NoError(t, err)
			crds, err := newCRDWatcher(asking, httpClient)
			require.NoError(t, err)
			cluster, err := NewCluster(config)
			require.NoError(t, err)

			group := sandboxtest.NewAdmin(t, config).Namespace + ".example"
			events, err := crds.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0", FieldSelector: "metadata.name=kilns." + group})
			require.NoError(t, err)
			defer events.Stop()
			created, err := cluster.crds.ApiextensionsV1().CustomResourceDefinitions().Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: metav1.ObjectMeta{Name: "kilns." + group, Annotations: map[string]string{StampAnnotation: "stamp"}},
				Spec: apiextensionsv1.CustomResourceDefinitionSpec{
					Group: group, Scope: apiextensionsv1.ClusterScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Kiln", Plural: "kilns"},
					Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
						Name: "v1", Served: true, Storage: true,
						Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
					}},
				},
			}, metav1.CreateOptions{})
			require.NoError(t, err)

			event := <-events.ResultChan()
			require.IsType(t, &speclessCRD{}, event.Object)
			watched := event.Object.(*speclessCRD)
			assert.Equal(t, created.ObjectMeta, watched.ObjectMeta)
			assert.Equal(t, []string{"v1"}, watched.Status.StoredVersions)
			if contentType == runtime.ContentTypeProtobuf {
				assert.Zero(t, watched.Spec)
			}
			_, whole := summarize(created)
			_, live := summarize(watched)
			assert.Equal(t, whole, live)

			list, err := crds.List(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + created.Name})
			require.NoError(t, err)
			require.Len(t, list.Items, 1)
			assert.NotEmpty(t, list.ResourceVersion)
			assert.Equal(t, created.UID, list.Items[0].UID)
			assert.Equal(t, watched.Spec.Group, list.Items[0].Spec.Group)
			assert.Equal(t, []string{"v1"}, list.Items[0].Status.StoredVersions)
		})
	}
}
