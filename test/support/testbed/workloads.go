package testbed

import (
	"context"
	"encoding/json"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/extension/release"
)

// SetAvailable does the work of the Deployment controller, which this cluster lacks.
func (b *Bed) SetAvailable(name string, available bool) {
	b.t.Helper()
	deployment := Read(b, Deployment(name))
	patch, replicas := client.MergeFrom(deployment.DeepCopy()), *deployment.Spec.Replicas
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation, Replicas: replicas, UpdatedReplicas: replicas,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionFalse},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
	if available {
		deployment.Status.ReadyReplicas, deployment.Status.AvailableReplicas = replicas, replicas
		deployment.Status.Conditions[0].Status = corev1.ConditionTrue
	}
	require.NoError(b.t, b.Status().Patch(context.Background(), deployment, patch))
}

// RunPod gives an [Operator] a ready pod, so that its next release comes up beside this one.
func (b *Bed) RunPod(name string) {
	b.t.Helper()
	pod := b.Make("{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: %[1]s, labels: {app: %[1]s}}, spec: {serviceAccountName: %[1]s, containers: [{name: manager, image: manager}]}}", name)
	require.NoError(b.t, b.Status().Patch(context.Background(), pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`))))
	b.SetAvailable(name, true)
	b.Await(name, Condition(v1.TypeAvailable, "True/Available"))
}

// SetHalfUp says that a new pod is ready beside an earlier one, which stays.
func (b *Bed) SetHalfUp(name string) {
	b.t.Helper()
	deployment := Read(b, Deployment(name))
	deployment.Status.ObservedGeneration = deployment.Generation
	deployment.Status.Replicas, deployment.Status.ReadyReplicas, deployment.Status.UpdatedReplicas = 2, 2, 1
	require.NoError(b.t, b.Status().Update(context.Background(), deployment))
}

// Serving returns the revisions whose pods serve beside those of a record.
func (b *Bed) Serving(name string, revision int) []int {
	b.t.Helper()
	var notes release.Notes
	require.NoError(b.t, json.Unmarshal([]byte(Read(b, Record(name, revision)).Annotations["olm.operatorframework.io/chandler-notes"]), &notes))
	return ptr.Deref(notes.Serving, release.Serving{}).Revisions
}
