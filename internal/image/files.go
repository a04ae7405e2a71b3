package image

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chandler-olm/chandler/internal/text/decode"
)

// filesAt returns path if it is a file, and otherwise the files in it, by name, without hidden ones:
// a mounted ConfigMap holds each of its files a second time in a hidden folder.
func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, file)
		}
	}
	return files, err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checksum changes whenever the files at the paths do.
func checksum(paths ...string) [sha256.Size]byte {
	hash := sha256.New()
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
		files, _ := filesAt(path)
		for _, file := range files {
			content, err := os.ReadFile(file)
			fmt.Fprintln(hash, file, len(content), err)
			hash.Write(content)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// readCAs reads PEM or DER. The error is about what it had to leave out, and leaves the rest good.
// In a folder, a file may hold no certificate unless its name promises one.
func readCAs(path string) (all []*x509.Certificate, _ error) {
	if path == "" {
		return nil, nil
	}
	files, err := filesAt(path)
	if err != nil {
		return nil, fmt.Errorf("reading the registry CAs: %w", err)
	}
	var skipped []error
	for _, file := range files {
		content, err := os.ReadFile(file)
		found, _ := x509.ParseCertificates(content) // Most files are not DER.
		text, _ := decode.Bytes(content)
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" {
				continue
			}
			if ca, err := x509.ParseCertificate(block.Bytes); err == nil {
				found = append(found, ca)
			}
		}
		switch begun := bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----")); {
		case err != nil:
			skipped = append(skipped, err)
		case len(found) == 0 && (file == path || slices.Contains([]string{".crt", ".cer", ".pem"}, strings.ToLower(filepath.Ext(file)))):
			skipped = append(skipped, fmt.Errorf("%s holds no certificate", file))
		case len(found) < begun:
			skipped = append(skipped, fmt.Errorf("%d of the %d certificates in %s cannot be read", begun-len(found), begun, file))
		}
		all = append(all, found...)
	}
	if len(skipped) > 0 {
		return all, fmt.Errorf("reading the registry CAs: %w", errors.Join(skipped...))
	}
	return all, nil
}
