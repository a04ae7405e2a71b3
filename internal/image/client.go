package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// The defaults of Options.
const (
	DefaultStallTimeout    = 20 * time.Second
	DefaultMaxCatalogBytes = 4 << 30
	DefaultMaxBundleBytes  = 128 << 20
)

var retryDelays = []time.Duration{200 * time.Millisecond, 800 * time.Millisecond}

// Options configures a Client. The zero value works. Files are read again for every call.
type Options struct {
	// PullSecrets is asked whenever a registry wants a login. It may return some secrets beside an
	// error about others. The user's Docker or Podman login is tried after these.
	PullSecrets func(context.Context) ([]PullSecret, error)
	// AuthFile is a Docker config.json, tried before PullSecrets.
	AuthFile string
	// CAs is a file or a folder of certificates to trust beside the system's.
	CAs string
	// CertsDir is a certs.d, with a folder of CAs and client certificates for each registry, tried before Podman's.
	// The files at its top are for the registries that have none.
	CertsDir string
	// RegistriesConf is a registries.conf, or a folder of *.conf files. The default is what Podman reads.
	RegistriesConf string
	// SignaturePolicy is a containers-policy.json, or a folder with policy.json and the *.yaml files of
	// registries.d. With none, or an empty folder, signatures are not checked.
	SignaturePolicy string
	// Insecure lists hosts, each with its port if it has one, that may speak plain HTTP or unverified TLS.
	Insecure []string
	// StallTimeout is how long a registry may make no progress. A whole pull has no time limit.
	StallTimeout time.Duration
	// MaxCatalogBytes and MaxBundleBytes bound the unpacked files.
	MaxCatalogBytes, MaxBundleBytes int64
	// Lenient has NewClient accept files with faults, for a process that has more to do than to pull.
	// The calls that depend on such a file fail until it is mended.
	Lenient bool
}

// Client is safe for concurrent use, and keeps its connections between calls.
type Client struct {
	opts        Options
	connections *connections
	// layout, if set, stands in for every registry.
	layout *Layout
}

// NewClient fails if a file that the options name cannot be used.
func NewClient(opts Options) (*Client, error) {
	opts.StallTimeout = cmp.Or(opts.StallTimeout, DefaultStallTimeout)
	opts.MaxCatalogBytes = cmp.Or(opts.MaxCatalogBytes, DefaultMaxCatalogBytes)
	opts.MaxBundleBytes = cmp.Or(opts.MaxBundleBytes, DefaultMaxBundleBytes)
	if opts.StallTimeout < 0 || opts.MaxCatalogBytes < 0 || opts.MaxBundleBytes < 0 {
		return nil, errors.New("a registry timeout or an image size limit is negative")
	}
	for _, host := range opts.Insecure {
		if _, err := name.NewRegistry(host, name.StrictValidation); err != nil {
			return nil, fmt.Errorf("the insecure registry %q is not of the form host or host:port", host)
		}
	}
	for _, file := range [][2]string{
		{"the registry CAs", opts.CAs}, {"the registry certificates", opts.CertsDir}, {"registries.conf", opts.RegistriesConf},
		{"the signature policy", opts.SignaturePolicy}, {"registry credentials", opts.AuthFile},
	} {
		if _, err := os.Stat(file[1]); file[1] != "" && err != nil {
			return nil, fmt.Errorf("reading %s: %w", file[0], err)
		}
	}
	c := &Client{opts: opts, connections: newConnections(opts)}
	if opts.Lenient {
		return c, nil
	}
	if cas, err := readCAs(opts.CAs); len(cas) == 0 && err != nil {
		return nil, err
	}
	if err := c.unusableFiles(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) unusableFiles() error {
	var rulesErr, loginsErr error
	if c.opts.RegistriesConf != "" {
		_, _, rulesErr = loadRules(c.opts.RegistriesConf)
	}
	if c.opts.AuthFile != "" {
		_, loginsErr = readAuthFile(c.opts.AuthFile)
	}
	_, policyErr := loadTrust(c.opts.SignaturePolicy)
	return errors.Join(rulesErr, policyErr, loginsErr)
}

// Faults says what is wrong with the files that the options name, including the parts of them that are passed over.
func (c *Client) Faults() error {
	_, ignored, _ := loadRules(c.opts.RegistriesConf)
	return errors.Join(c.unusableFiles(), c.connections.poolFor("", false).skipped, errors.Join(ignored...))
}

// Close drops the idle connections. The client stays usable.
func (c *Client) Close() { c.connections.closeIdle() }

// operation is one try at an image in one place, with one login.
type operation func(ref name.Reference, options ...remote.Option) error

// fromAnySource runs op against each mirror of ref and then its own registry, until one works.
func (c *Client) fromAnySource(ctx context.Context, ref reference, op operation) error {
	if c.layout != nil {
		return c.layout.serve(ctx, ref, op)
	}
	rules, _, err := loadRules(c.opts.RegistriesConf)
	if err != nil {
		return err
	}
	var failures sourceErrors
	for _, source := range rules.sources(ref) {
		err := c.withRetries(ctx, source, transport.PullScope, op)
		if _, final := errors.AsType[contentError](err); err == nil || final || ctx.Err() != nil {
			return err
		}
		if source.ref == ref.canonical() {
			failures = append(failures, err)
		} else {
			failures = append(failures, fmt.Errorf("as %s: %w", source.ref, err))
		}
	}
	return failures
}

func (c *Client) withRetries(ctx context.Context, from source, scope string, op operation) error {
	if from.blocked {
		return errors.New("registries.conf blocks this registry")
	}
	for try := 0; ; try++ {
		err := c.withEachLogin(ctx, from, scope, op)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if try == len(retryDelays) || !transient(err) {
			return explain(err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryDelays[try]):
		}
	}
}
