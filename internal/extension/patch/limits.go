package patch

import (
	"fmt"

	"github.com/chandler-olm/chandler/internal/text/density"
)

const (
	// maxCopied bounds what the copy operations of one JSON patch may add, since each can double an object.
	maxCopied = 1 << 20
	// maxValues bounds one patch, and what all add to all objects. maxAddedBytes bounds the latter too.
	maxValues     = 100_000
	maxAddedBytes = 8 << 20
	// maxAddedPaths bounds the paths of the added values, which a plan spells out.
	maxAddedPaths = 32 << 20
)

// growth is what the patches have added so far.
type growth struct {
	values, bytes int
	paths         int64
}

func (g *growth) addPaths(before, after map[string]any) error {
	if g.paths += pathBytes(after, 0) - pathBytes(before, 0); g.paths > maxAddedPaths {
		return fmt.Errorf("the paths of the values that the patches add have more than the limit of %d MiB in all", maxAddedPaths>>20)
	}
	return nil
}

// pathBytes adds up the lengths of the paths to a value, which is given, and to all inside it.
func pathBytes(value any, path int64) int64 {
	total := path
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			total += pathBytes(child, path+int64(len(key))+1)
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			total += pathBytes(item, path+int64(len(name))+1)
		}
	}
	return total
}

func (g *growth) add(before, after []byte) error {
	g.values += density.JSON(after) - density.JSON(before)
	g.bytes += len(after) - len(before)
	if g.values > maxValues || g.bytes > maxAddedBytes {
		return fmt.Errorf("the patches add more than the limit of %d values or %d MiB in all", maxValues, maxAddedBytes>>20)
	}
	return nil
}
