package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
)

const smallDiskSize = 1 << 20

// smallDisk returns a file system that can really fill up. Mounting one takes root.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d", smallDiskSize), "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small file system: %v: %s", err, output)
	}
	t.Cleanup(func() { assert.NoError(t, exec.Command("umount", "--lazy", dir).Run()) })
	return dir
}
