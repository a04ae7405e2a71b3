package image

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chandler-olm/chandler/internal/image/signature"
	"github.com/chandler-olm/chandler/internal/text/decode"
)

// PolicyFile is the name of the policy in a folder.
const PolicyFile = "policy.json"

// trust is a signature policy, and where to find signatures. The zero value accepts anything.
type trust struct {
	policy  *signature.Policy
	storage signature.Storage
}

// PolicyVersion is a text that changes whenever the signature policy, its keys or registries.d do, so that what
// was verified can be verified again. It is empty without a policy.
func (c *Client) PolicyVersion() string {
	loaded, err := loadTrust(c.opts.SignaturePolicy)
	if err == nil && loaded.policy == nil {
		return ""
	}
	var policy, storage []byte
	if err == nil { // What was decoded can be encoded.
		policy, _ = loaded.policy.Standalone()
		storage, _ = loaded.storage.YAML()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %v", policy, storage, err)))
}

func loadTrust(path string) (trust, error) {
	loaded, err := readTrust(path)
	if err != nil {
		return trust{}, fmt.Errorf("reading the signature policy %s: %w", path, err)
	}
	return loaded, nil
}

func readTrust(path string) (trust, error) {
	if path == "" {
		return trust{}, nil
	}
	// An optional ConfigMap that does not exist is mounted as an empty folder.
	files, err := filesAt(path)
	if err != nil || len(files) == 0 {
		return trust{}, err
	}
	file, storageDir := filepath.Join(path, PolicyFile), path
	if files[0] == path {
		file, storageDir = path, filepath.Join(filepath.Dir(path), "registries.d")
	}
	text, err := readText(file)
	if err != nil {
		return trust{}, err
	}
	policy, err := signature.Parse(text, func(key string) ([]byte, error) {
		if !filepath.IsAbs(key) {
			key = filepath.Join(filepath.Dir(file), key)
		}
		return os.ReadFile(key)
	})
	if err != nil {
		return trust{}, err
	}
	storage, err := readStorage(storageDir)
	return trust{policy, storage}, err
}

// readStorage reads a registries.d, or else Podman's if there is no such folder.
func readStorage(dir string) (signature.Storage, error) {
	files, err := filesAt(dir)
	if errors.Is(err, fs.ErrNotExist) {
		files, err = defaultFiles(registriesDir)
	}
	if err != nil {
		return nil, err
	}
	texts := map[string][]byte{}
	for _, file := range files {
		if texts[file], err = readText(file); err != nil {
			return nil, err
		}
	}
	return signature.ParseStorage(texts)
}

func readText(file string) ([]byte, error) {
	content, err := os.ReadFile(file)
	text, _ := decode.Bytes(content)
	return text, err
}
