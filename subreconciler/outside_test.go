package subreconciler_test

import (
	"go/build"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAModuleOutsideTheRepositoryBuildsAController(t *testing.T) {
	t.Parallel()
	const module = "github.com/chandler-olm/chandler"
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	// Starting from this module's requirements means that all it needs is in the module cache.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}

	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outside", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-ldflags=-s -w", "-o", "outside", "."},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	assert.FileExists(t, filepath.Join(dir, "outside"))
}

// Prometheus's client is allowed because controller-runtime's metrics registry is made of it.
func TestThePackageAddsNoDependencyToAController(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	require.NoError(t, err)
	require.NotEmpty(t, pkg.Imports)
	for _, path := range pkg.Imports {
		assert.Regexp(t, `^([a-z/]+$|k8s\.io/|sigs\.k8s\.io/controller-runtime/|github\.com/prometheus/client_golang/prometheus$)`, path)
	}
}
