package release

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/dev/sandbox"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/test/support/sandboxtest"
)

var cluster kubernetes.Interface

func TestMain(m *testing.M) {
	sandboxtest.Main(m, sandbox.Options{}, func(plane *sandbox.ControlPlane) (err error) {
		cluster, err = kubernetes.NewForConfig(plane.Config)
		return err
	})
}

// fixture is a store in a namespace of its own.
type fixture struct {
	*Store
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	namespace, err := cluster.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "fixture-"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	return fixture{NewStore(cluster.CoreV1(), namespace.Name), t}
}

func (s fixture) open(name string) *Release {
	release, err := s.Open(s.t.Context(), &v1.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid"}, Spec: v1.ClusterExtensionSpec{Namespace: "pottery"}})
	require.NoError(s.t, err)
	return release
}

// write stores a record of one ConfigMap.
func (s fixture) write(name, version, data string, status common.Status) *Record {
	objects, err := manifest.Parse(fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"a":%q}}`, data), manifest.Owner{Name: name, Namespace: "pottery"})
	require.NoError(s.t, err)
	release := s.open(name)
	record, err := release.Begin(s.t.Context(), Content{Objects: objects}, Notes{Bundle: Bundle{Name: "kiln.v" + version, Version: version}}, time.Now())
	require.NoError(s.t, err)
	record, err = release.Mark(s.t.Context(), record, status, "")
	require.NoError(s.t, err)
	return record
}

func (s fixture) stored() []corev1.Secret {
	list, err := s.secrets.List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	return list.Items
}

func TestALargeRecordOfALongNameIsStoredWholeAndRemovedWhole(t *testing.T) {
	s, name, noise := newFixture(t), strings.Repeat("n", 253), make([]byte, 700_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	written := s.write(name, "1.0.0", base64.StdEncoding.EncodeToString(noise), common.StatusDeployed)
	var chunks []string
	require.NoError(t, json.Unmarshal(s.stored()[0].Data[extraChunksKey], &chunks))
	assert.NotEmpty(t, chunks)
	assert.Equal(t, 1+len(chunks), len(s.stored()), "the chunks of the pending record have gone")

	release := s.open(name)
	require.NotNil(t, release.History().Deployed())
	content, err := release.Content(t.Context(), release.History().Deployed())
	require.NoError(t, err)
	assert.Equal(t, written.Objects, manifest.Entries(content.Objects))

	require.NoError(t, release.Delete(t.Context(), written))
	assert.Zero(t, len(s.stored()))
}

func TestAChangeOfStatusKeepsAllElseForAPlainReader(t *testing.T) {
	s := newFixture(t)
	read := func() (record map[string]any) {
		stream, err := gzip.NewReader(bytes.NewReader(s.stored()[0].Data[chunkKey]))
		require.NoError(t, err)
		text, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &record))
		return record
	}
	written := s.write("kiln", "1.0.0", "<glaze>", common.StatusDeployed)
	want := read()
	assert.Contains(t, want["manifest"], "<glaze>")
	assert.Len(t, want["chart"].(map[string]any)["files"], 1)

	_, err := s.open("kiln").Mark(t.Context(), written, common.StatusSuperseded, "")
	require.NoError(t, err)
	want["info"].(map[string]any)["status"] = "superseded"
	assert.Equal(t, want, read())
}

func TestARetryAtTheSameBundleKeepsItsRevision(t *testing.T) {
	s := newFixture(t)
	assert.Equal(t, 1, s.write("kiln", "1.0.0", "", common.StatusDeployed).Revision)
	assert.Equal(t, 2, s.write("kiln", "2.0.0", "", common.StatusFailed).Revision)
	assert.Equal(t, 2, s.write("kiln", "2.0.0", "", common.StatusFailed).Revision)
	assert.Equal(t, 3, s.write("kiln", "3.0.0", "", common.StatusFailed).Revision)
	assert.Equal(t, "1.0.0", s.open("kiln").History().Deployed().Bundle.Version)
}

func TestAStaleWriterOverwritesNothing(t *testing.T) {
	s := newFixture(t)
	record := s.write("kiln", "1.0.0", "", common.StatusDeployed)
	stale := s.open("kiln")
	_, err := s.open("kiln").Note(t.Context(), record, Notes{Catalog: "first"})
	require.NoError(t, err)
	_, err = stale.Note(t.Context(), record, Notes{Catalog: "second"})
	assert.True(t, apierrors.IsConflict(err), "%v", err)
}

func TestDamageIsReportedWithTheBundleThatItHit(t *testing.T) {
	for cause, damage := range map[string]func(*corev1.Secret){
		"unexpected EOF":          func(index *corev1.Secret) { index.Data[chunkKey] = index.Data[chunkKey][:50] },
		"invalid checksum":        func(index *corev1.Secret) { index.Data[chunkKey][len(index.Data[chunkKey])-5]++ },
		"its list of chunks":      func(index *corev1.Secret) { index.Data[extraChunksKey] = []byte("[") },
		"its chunk x is missing":  func(index *corev1.Secret) { index.Data[extraChunksKey] = []byte(`["x"]`) },
		"not the name of a chunk": func(index *corev1.Secret) { index.Data[extraChunksKey] = []byte(`[""]`) },
	} {
		t.Run(cause, func(t *testing.T) {
			s := newFixture(t)
			s.write("kiln", "1.0.0", "", common.StatusDeployed)
			index := &s.stored()[0]
			damage(index)
			_, err := s.secrets.Update(t.Context(), index, metav1.UpdateOptions{})
			require.NoError(t, err)

			history := s.open("kiln").History()
			assert.Nil(t, history.Deployed())
			assert.ErrorContains(t, history.Current().Damage, cause)
			assert.Equal(t, "1.0.0", history.Current().Bundle.Version)
		})
	}
}

func TestAReleaseThatCannotBeRecordedIsKnownBeforehand(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	withConfigMaps := func(count int, noisy bool) (content Content) {
		for i := range count {
			data := make([]byte, 700_000)
			if noisy {
				_, _ = random.Read(data)
			}
			objects, err := manifest.Parse(fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a%d"},"data":{"a":%q}}`, i, base64.StdEncoding.EncodeToString(data)), manifest.Owner{})
			require.NoError(t, err)
			content.Objects = append(content.Objects, objects...)
		}
		return content
	}
	assert.NoError(t, withConfigMaps(8, false).CheckSize(Notes{}))
	assert.ErrorContains(t, withConfigMaps(8, true).CheckSize(Notes{}), "a record holds")
	assert.ErrorContains(t, Content{}.CheckSize(Notes{Prune: make([]manifest.Ref, 10_000)}), "a record holds")
}

func TestFailuresNeverPushOutWhatRepairAndRollbackNeed(t *testing.T) {
	history := History{
		{Revision: 1, Status: common.StatusSuperseded, Notes: Notes{AvailableAt: time.Now()}},
		{Revision: 2, Status: common.StatusDeployed},
	}
	for len(history) < MaxHistory+2 {
		history = append(history, &Record{Revision: len(history) + 1, Status: common.StatusFailed})
	}
	assert.Equal(t, history[2:4], history.Surplus())

	history[1].Status, history[5].Status, history[5].Notes.Serving = common.StatusSuperseded, common.StatusDeployed, &Serving{Revisions: []int{1, 2}}
	assert.Equal(t, history[2:4], history.Surplus(), "the records of pods that serve are spared")
}
