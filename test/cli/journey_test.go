//go:build unix

package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/cli/admin"
	"github.com/chandler-olm/chandler/test/support/testbed"
)

func secret(password string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}`, password)
}

func TestFromSearchToUninstall(t *testing.T) {
	first := testbed.Operator{Name: "shop", Version: "1.0.0", Extra: []string{secret("first-password")}}
	second := testbed.Operator{Name: "shop", Version: "2.0.0", Fields: "size: {type: integer}, colour: {type: string}", Extra: []string{
		secret("second-password"),
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: peek}, rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: peek},
		  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: peek}, subjects: [{kind: ServiceAccount, name: shop}]}`,
	}}
	sh := newShell(t, first)

	sh.expect(ok, "search", "sho").says("shop 1.0.0 stable main")
	sh.expect(ok, "info", "shop").says("stable (default): 1.0.0", "Widget (shop.example.com/v1)")
	sh.expect(ok, "install", "shop", "--approval", "manual", "--yes").
		says("Install shop 1.0.0 into the namespace shop", "+ Namespace shop", "+ Deployment shop/shop", "shop 1.0.0 is installed", "no nodes")
	sh.runs("shop", "1.0.0")
	sh.expect(pending, "status", "shop", "--exit-code").says("Deployment shop/shop has not been rolled out yet")
	sh.SetAvailable("shop", true)
	sh.Await("shop", testbed.Condition(v1.TypeReady, "True/Succeeded"))
	sh.expect(ok, "status", "shop", "--exit-code").says("shop is installed and available")
	sh.expect(ok, "plan", "shop", "--exit-code").says("Nothing to do")
	sh.expect(failure, "approve", "shop", "--yes").says("no upgrade of shop waits")

	sh.expect(ok, "catalog", "add", "main", sh.PushCatalog(first, second), "--overwrite", "--yes")
	held := sh.Await("shop", testbed.Progressing("False/AwaitingApproval"), func(t assert.TestingT, e *v1.ClusterExtension) { assert.NotNil(t, e.Status.Plan) })
	sh.expect(ok, "list").says("shop shop 1.0.0 2.0.0 AwaitingApproval")
	sh.expect(ok, "status", "shop").says("waits for approval", "chandler approve shop")
	sh.expect(pending, "upgrade", "shop").says("chandler approve shop")
	sh.expect(ok, "plan", "shop").says(
		"Upgrade shop from 1.0.0 to 2.0.0", "+ ConfigMap shop/shop-only-2.0.0", "~ Deployment shop/shop", "- ConfigMap shop/shop-only-1.0.0",
		"Permissions gained ServiceAccount shop/shop + list secrets in namespace shop", "- registry.example/shop:1.0.0 + registry.example/shop:2.0.0",
		"passes widgets.shop.example.com",
	).lacks("containers[manager]")
	sh.expect(ok, "plan", "shop", "--diff").says(`containers[manager].image - "registry.example/shop:1.0.0"`, "password - (hidden) + (hidden)").lacks("-password")
	forecast := decode[admin.Forecast](sh.expect(pending, "plan", "shop", "--diff", "--exit-code", "-o", "json").lacks("-password"))
	assert.Equal(t, held.Status.Plan, forecast.Changes.Plan(nil, nil), "the command and the controller disagree")
	sh.runs("shop", "1.0.0")

	sh.expect(failure, "approve", "shop", "--version", "3.0.0", "--yes").says("is to 2.0.0, not 3.0.0")
	sh.expect(ok, "approve", "shop", "--version", "2.0.0", "--yes").says("shop 2.0.0 is installed")
	sh.runs("shop", "2.0.0")
	sh.expect(ok, "approve", "shop", "--version", "2.0.0", "--yes").says("already at 2.0.0")
	sh.expect(ok, "history", "shop").says("1 1.0.0 superseded", "2 2.0.0 deployed")
	widget := sh.Widget("shop", "colour: red")

	// A rollback needs neither of these.
	sh.expect(ok, "catalog", "remove", "main", "--yes").says("stay installed", "* shop")
	sh.Registry.Set(testbed.RegistryDown)
	sh.expect(notFound, "rollback", "shop", "7").says("which has 1, 2")
	sh.expect(failure, "rollback", "shop", "2").says("the version that is installed")
	sh.expect(ok, "rollback", "shop", "--yes").
		says("back from 2.0.0 to 1.0.0, from the stored revision 1", "Permissions lost", "The CRDs stay as version 2.0.0 has them", "shop 1.0.0 is installed").
		lacks("Not checked")
	sh.runs("shop", "1.0.0")
	assert.Equal(t, "1.0.0", sh.pin("shop"))
	assert.Equal(t, v1.UpgradeConfig{Approval: v1.UpgradeApprovalManual}, sh.Extension("shop").Spec.Upgrade)
	history := decode[struct{ Items []admin.Revision }](sh.expect(ok, "history", "shop", "-o", "json")).Items
	require.Len(t, history, 3)
	assert.Equal(t, "Rollback complete", history[2].Description)

	sh.expect(ok, "uninstall", "shop", "--crds", "Delete", "--dry-run").says("widgets.shop.example.com, AND WITH IT its 1 object")
	sh.expect(ok, "uninstall", "shop", "--yes").
		says("- Deployment shop/shop", "Kept = CustomResourceDefinition widgets.shop.example.com, with its 1 object = Namespace shop", "shop is uninstalled")
	assert.Empty(t, sh.extensions())
	assert.Empty(t, sh.Managed(t, "shop"))
	require.NoError(t, sh.Get(t.Context(), client.ObjectKeyFromObject(widget), widget))
	assert.Equal(t, map[string]any{"colour": "red"}, widget.Object["spec"])
}

// runs demands that an operator's objects are of a version, with no wait: the command has done the waiting.
func (sh *shell) runs(name, version string) {
	sh.t.Helper()
	assert.Equal(sh.t, version, testbed.Read(sh.Bed, testbed.Settings(name)).Data["version"])
	assert.Equal(sh.t, "registry.example/"+name+":"+version, testbed.Read(sh.Bed, testbed.Deployment(name)).Spec.Template.Spec.Containers[0].Image)
}
