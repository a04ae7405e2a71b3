package pods

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/deploy"
	tb "github.com/chandler-olm/chandler/test/support/testbed"
)

// These tests install, upgrade and uninstall Chandler itself, so they cannot be parallel.

func mustRun(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	text, err := output(command)
	require.NoError(t, err)
	return text
}

// footprint names what changes if an operator is restarted, rolled out again or recorded anew.
func (o operator) footprint(systemNamespace string) (found []string) {
	o.t.Helper()
	own := client.InNamespace(o.name)
	for _, pod := range o.pods(o.t) {
		status := pod.Status.ContainerStatuses[0]
		found = append(found, fmt.Sprintf("pod %s: %s, %d restarts", pod.UID, status.ContainerID, status.RestartCount))
	}
	for _, deployment := range list(o.t, &appsv1.DeploymentList{}, own).Items {
		found = append(found, fmt.Sprintf("Deployment %s: revision %s", deployment.UID, deployment.Annotations["deployment.kubernetes.io/revision"]))
	}
	records := list(o.t, &corev1.SecretList{}, client.InNamespace(systemNamespace), client.MatchingLabels{"name": o.name, "type": "index"}).Items
	require.NotEmpty(o.t, records)
	for _, record := range records {
		found = append(found, fmt.Sprintf("record %s: %s", record.Name, record.UID))
	}
	return found
}

// awaitRepair shows that a controller has taken the operator on.
func (o operator) awaitRepair() {
	o.t.Helper()
	settings := &corev1.ConfigMap{ObjectMeta: o.named("settings")}
	require.NoError(o.t, cluster.Delete(o.t.Context(), settings))
	eventually(o.t, func(c *assert.CollectT) { read(c, settings) })
}

// awaitChandler waits until all of Chandler's pods are of one image, and ready.
func awaitChandler(t *testing.T, namespace, image string, count int) (pods []corev1.Pod) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		pods = list(c, &corev1.PodList{}, client.InNamespace(namespace), chandlersOwn).Items
		require.Len(c, pods, count)
		for _, pod := range pods {
			require.Equal(c, image, pod.Spec.Containers[0].Image)
			require.True(c, len(pod.Status.ContainerStatuses) == 1 && pod.Status.ContainerStatuses[0].Ready, "%s: %v", pod.Name, pod.Status)
		}
	})
	return pods
}

func TestAnUpgradeFrom47f07ffRestartsNoOperator(t *testing.T) {
	oldBinary := os.Getenv("CHANDLER_TEST_OLD_BINARY")
	if oldBinary == "" {
		t.Skip(`no build of 47f07ff: "make test-pods" makes one if git has that commit`)
	}
	oldImage := mustRun(t, exec.Command(filepath.Join(programs, "buildimage"), "-binary", oldBinary, "-image", registry+"/chandler:47f07ff", "-push"))
	removeChandler(t)
	require.NoError(t, prepareNamespace(t.Context(), deploy.Namespace))
	t.Cleanup(func() { assert.NoError(t, applyManifests("--crds")) })
	require.NoError(t, pipeToKubectl(exec.Command(oldBinary, "manifests", "--image", oldImage), "apply", "--server-side"))

	// One has every kind of webhook, and so a certificate in each place that can hold one.
	hooked, hookedCatalog := offer(t, release{Mutate: "/mutate", Convert: "/convert"}, release{Mutate: "/mutate", Convert: "/convert"})
	plain, plainCatalog := offer(t, release{})
	hooked.create(hookedCatalog, tb.Version("1.0.0"))
	plain.create(plainCatalog, tb.Version("1.0.0"))
	awaitChandler(t, deploy.Namespace, oldImage, 2)
	before := map[string][]string{}
	for _, o := range []operator{hooked, plain} {
		o.await(tb.Installed("1.0.0"), ready)
		eventually(t, func(c *assert.CollectT) { assert.True(c, isDenial(o.tryBadWidget())) })
		before[o.name] = o.footprint(deploy.Namespace)
	}
	check := hooked.keepWriting()

	require.NoError(t, applyManifests("--image", images.chandler))
	awaitChandler(t, deploy.Namespace, images.chandler, 2)
	for _, o := range []operator{hooked, plain} {
		o.awaitRepair()
		o.awaitOnly("1.0.0")
		assert.Equal(t, before[o.name], o.footprint(deploy.Namespace))
	}

	hooked.pin("2.0.0")
	hooked.awaitOnly("2.0.0")
	check()
	assert.Equal(t, before[plain.name], plain.footprint(deploy.Namespace))
	assert.Contains(t, mustRun(t, chandler("history", hooked.name)), "1.0.0")
}

func TestTheChartInstallsAndItsUninstallLeavesOperatorsAndRecords(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not installed")
	}
	const namespace = "chandler-from-chart"
	chart, err := os.Create(filepath.Join(t.TempDir(), "chandler.tgz"))
	require.NoError(t, err)
	require.NoError(t, deploy.WriteChart(chart, "1.2.3", images.chandler))
	require.NoError(t, chart.Close())
	helm := func(args ...string) {
		t.Helper()
		mustRun(t, exec.Command("helm", append(args, "--namespace", namespace)...))
	}

	// Helm is to find a cluster that never had Chandler. The catalogs of earlier tests may still wait for one.
	removeChandler(t)
	for _, catalog := range list(t, &v1.ClusterCatalogList{}).Items {
		mustRun(t, exec.Command("kubectl", "patch", "clustercatalog", catalog.Name, "--type", "merge", "--patch", `{"metadata":{"finalizers":null}}`))
	}
	// These manifests have the CRDs and cluster roles, but no Namespace.
	require.NoError(t, pipeToKubectl(chandler("manifests", "--system-namespace", "default"), "delete", "--ignore-not-found"))
	require.NoError(t, prepareNamespace(t.Context(), namespace))
	t.Cleanup(func() {
		helm("uninstall", "chandler", "--ignore-not-found")
		eventually(t, func(c *assert.CollectT) { assert.Empty(c, names(c, &corev1.PodList{}, client.InNamespace(namespace))) })
		mustRun(t, exec.Command("kubectl", "delete", "namespace", namespace, "--wait=false"))
		assert.NoError(t, applyManifests("--crds"))
	})

	helm("install", "chandler", chart.Name(), "--set", "replicas=2", "--set", "tolerations[0].key=infra,tolerations[0].operator=Exists")
	o, catalog := offer(t, release{})
	o.create(catalog, tb.Version("1.0.0"))
	for _, pod := range awaitChandler(t, namespace, images.chandler, 4) {
		assert.Contains(t, pod.Spec.Tolerations, corev1.Toleration{Key: "infra", Operator: corev1.TolerationOpExists})
		if pod.Labels["app.kubernetes.io/component"] == "extension" {
			metrics, err := clientset.CoreV1().Pods(namespace).ProxyGet("http", pod.Name, "8080", "/metrics", nil).DoRaw(t.Context())
			require.NoError(t, err)
			assert.Contains(t, string(metrics), "\ngo_gc_gomemlimit_bytes 8.58993456e+08\n", "four fifths of 1Gi")
		}
	}
	o.awaitOnly("1.0.0")
	served := read(t, &v1.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: o.name}}).Status.URLs.Base
	assert.Contains(t, served, deploy.Service+"."+namespace+".svc")
	eventually(t, func(c *assert.CollectT) {
		found, err := output(chandler("search", o.name, "--catalog", o.name))
		require.NoError(c, err)
		assert.Contains(c, found, o.name)
	})
	before, check := o.footprint(namespace), o.keepWriting()

	helm("upgrade", "chandler", chart.Name(), "--reuse-values", "--set", "replicas=1")
	awaitChandler(t, namespace, images.chandler, 2)
	helm("uninstall", "chandler")
	awaitChandler(t, namespace, images.chandler, 0)
	assert.Nil(t, read(t, o.object()).DeletionTimestamp)
	assert.Equal(t, before, o.footprint(namespace))

	helm("install", "chandler", chart.Name())
	o.awaitRepair()
	o.awaitOnly("1.0.0")
	check()
	assert.Equal(t, before, o.footprint(namespace))
	assert.Contains(t, mustRun(t, chandler("history", o.name, "--system-namespace", namespace)), "1.0.0")
}
