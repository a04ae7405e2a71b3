// Command buildimage builds Chandler's container image with only Go: a static binary and the public
// CAs, run by a user who is not root. `make image` runs it.
package main

import (
	"archive/tar"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/chandler-olm/chandler/internal/deploy"
	"github.com/chandler-olm/chandler/internal/image"
)

type options struct {
	ref, output, arch, caBundle, binary string
	push                                bool
}

func main() {
	var opts options
	flag.StringVar(&opts.ref, "image", deploy.DefaultImage, "the image's name")
	flag.BoolVar(&opts.push, "push", false, "push the image, and write no archive")
	flag.StringVar(&opts.output, "output", "bin/chandler-image.tar", "the archive to write, as `docker save` would")
	flag.StringVar(&opts.arch, "arch", runtime.GOARCH, "the nodes' architecture, as GOARCH")
	flag.StringVar(&opts.caBundle, "ca-bundle", systemCABundle(), "the CAs that the image trusts")
	flag.StringVar(&opts.binary, "binary", "", "a static Linux binary to use, instead of building one")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	result, err := build(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	fmt.Println(result)
}

// build returns the pushed reference by digest, or the archive's path.
func build(ctx context.Context, opts options) (string, error) {
	tag, err := name.NewTag(opts.ref)
	if err != nil {
		return "", fmt.Errorf("the image %q is not of the form host/repository:tag", opts.ref)
	}
	cas, err := os.ReadFile(opts.caBundle)
	if err != nil {
		return "", fmt.Errorf("reading the CAs for the image: %w; name a PEM file with -ca-bundle", err)
	}
	binary, err := readOrCompile(ctx, opts)
	if err != nil {
		return "", err
	}
	img, err := assemble(opts.arch, binary, cas)
	if err != nil {
		return "", err
	}
	if !opts.push {
		if err := os.MkdirAll(filepath.Dir(opts.output), 0o755); err != nil {
			return "", err
		}
		return opts.output, tarball.WriteToFile(opts.output, tag, img)
	}
	client, err := image.NewClient(image.Options{})
	if err != nil {
		return "", err
	}
	defer client.Close()
	return client.Push(ctx, opts.ref, img)
}

func readOrCompile(ctx context.Context, opts options) ([]byte, error) {
	if opts.binary != "" {
		return os.ReadFile(opts.binary)
	}
	dir, err := os.MkdirTemp("", "chandler-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	fmt.Fprintf(os.Stderr, "Compiling for linux/%s. The first time takes some minutes.\n", opts.arch)
	binary := filepath.Join(dir, "chandler")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "github.com/chandler-olm/chandler/cmd/chandler")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+opts.arch)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("compiling: %w", err)
	}
	return os.ReadFile(binary)
}

func assemble(arch string, binary, cas []byte) (v1.Image, error) {
	// The user is a number, or the kubelet could not tell that it is not root.
	config := v1.Config{Entrypoint: []string{"/chandler"}, User: "65532:65532", Labels: map[string]string{
		"org.opencontainers.image.title":    "chandler",
		"org.opencontainers.image.licenses": "Apache-2.0",
	}}
	return image.Assemble(v1.Platform{OS: "linux", Architecture: arch}, config, func(archive *tar.Writer) error {
		add := func(name string, mode int64, content []byte) error {
			// A name that ends in a slash makes a directory.
			if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
				return err
			}
			_, err := archive.Write(content)
			return err
		}
		return errors.Join(
			add("chandler", 0o755, binary),
			add("etc/", 0o755, nil), add("etc/ssl/", 0o755, nil), add("etc/ssl/certs/", 0o755, nil),
			add("etc/ssl/certs/ca-certificates.crt", 0o644, cas),
			add("tmp/", 0o1777, nil),
		)
	})
}

// systemCABundle knows where Debian, Fedora, SUSE, and Alpine or macOS keep theirs.
func systemCABundle() string {
	paths := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return paths[0]
}
