package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/chandler-olm/chandler/internal/console"
	"github.com/chandler-olm/chandler/internal/controller/manager"
	"github.com/chandler-olm/chandler/internal/deploy"
	"github.com/chandler-olm/chandler/internal/image"
)

const defaultControllerAddress = "127.0.0.1:8080"

func newControllerCommand() *cobra.Command {
	var (
		opts     manager.Options
		kube     kubeFlags
		catalogs catalogFlags
		verbose  bool
	)
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the controllers against a cluster",
		Long: `Run the controllers for ClusterCatalogs and ClusterExtensions, and serve the catalogs, /healthz,
/readyz and /metrics. The cluster needs the CRDs from 'chandler manifests --crds'.`,
		Example: `  chandler manifests --crds | kubectl apply --server-side -f -
  chandler controller`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := opts.Validate(); err != nil {
				return exitError{exitUsage, err}
			}
			if opts.MemoryLimit, err = limitMemory(); err != nil {
				return exitError{exitUsage, err}
			}
			if err := catalogs.readSchemas(cmd.Context()); err != nil {
				return err
			}
			opts.Store, opts.Server, opts.Images.MaxCatalogBytes = catalogs.store, catalogs.server, catalogs.store.Limits.Bytes
			opts.Console = console.New(nil)
			opts.Logger = processLogger(cmd.ErrOrStderr(), verbose)
			if opts.Config, err = kube.restConfig(); err != nil {
				return err
			}
			if opts.CacheDir == "" {
				cache, err := os.UserCacheDir()
				if err != nil {
					return fmt.Errorf("%w; name a folder with --cache-dir", err)
				}
				opts.CacheDir = filepath.Join(cache, "chandler", "controller")
			}
			return manager.Run(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	kube.addKube(cmd)
	flags.StringVar((*string)(&opts.Role), "role", string(manager.RoleAll), "the `role` of this process: all, catalog or extension")
	flags.BoolVar(&opts.LeaderElect, "leader-elect", false, "let several replicas of the role run, of which one writes")
	flags.StringVar(&opts.SystemNamespace, "system-namespace", deploy.Namespace, "the `namespace` of the release records and the Leases")
	flags.StringVar(&opts.CacheDir, "cache-dir", "", "the `folder` for catalog snapshots (default: chandler/controller in the user's cache)")
	flags.StringVar(&opts.Listen, "listen", defaultControllerAddress, "the `address` to serve on")
	flags.StringVar(&opts.ExternalURL, "external-url", "", "the `URL` that status.urls.base starts with (default: that of --listen)")
	flags.StringVar(&opts.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in this `file`, which is read again when it changes")
	flags.StringVar(&opts.TLSKey, "tls-key", "", "the `file` with the certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.StringVar(&opts.TLSProfile.Name, "tls-profile", "intermediate", "the `profile` of TLS versions and ciphers to serve with: modern, intermediate, old or custom")
	flags.StringVar(&opts.TLSProfile.MinVersion, "tls-custom-version", "", "the custom profile's lowest `version`, such as TLSv1.2")
	flags.StringSliceVar(&opts.TLSProfile.Ciphers, "tls-custom-ciphers", nil, "the custom profile's `ciphers` below TLS 1.3, by their IANA names")
	flags.StringSliceVar(&opts.TLSProfile.Curves, "tls-custom-curves", nil, "the custom profile's `curves`, such as X25519,secp384r1")
	flags.StringVar(&opts.MetricsListen, "metrics-bind-address", "", "move /metrics to this `address`, with TLS, for callers that the cluster authorises")
	flags.BoolVar(&opts.AnonymousMetrics, "anonymous-metrics", false, "with --metrics-bind-address, keep /metrics on --listen too, where it needs no login")
	flags.StringVar(&opts.GlobalPullSecret, "global-pull-secret", deploy.GlobalPullSecret, "the `[namespace/]name` of a pull secret for all images")
	addRegistryFlags(flags, &opts.Images)
	flags.StringVar(&opts.Images.SignaturePolicy, "signature-policy", "", "a containers-policy.json `file` that catalogs and bundles must pass, or a folder with one and registries.d's *.yaml")
	catalogs.addLoading(flags)
	opts.Images.MaxBundleBytes = image.DefaultMaxBundleBytes
	flags.Var(sizeLimit(&opts.Images.MaxBundleBytes), "max-bundle-size", "the most that a bundle may unpack to")
	catalogs.addServing(flags)
	flags.BoolVarP(&verbose, "verbose", "v", false, "log each step of each reconcile")
	return cmd
}

// addRegistryFlags is for every command that pulls or pushes.
func addRegistryFlags(flags *pflag.FlagSet, opts *image.Options) {
	flags.StringVar(&opts.AuthFile, "registry-auth-file", "", "a Docker config.json `file` with registry logins")
	flags.StringVar(&opts.CAs, "pull-cas-dir", "", "the `path` of a file or folder with more CAs to trust for registries")
	flags.StringVar(&opts.CertsDir, "registry-certs-dir", "", "a certs.d `folder` with registries' client certificates and CAs, read before Podman's")
	flags.StringVar(&opts.RegistriesConf, "registries-conf", "", "the `path` of a registries.conf with mirrors, or a folder of *.conf (default: as Podman)")
	flags.StringSliceVar(&opts.Insecure, "insecure-registry", nil, "a `host[:port]` that may speak plain HTTP or unverified TLS; repeatable")
	flags.DurationVar(&opts.StallTimeout, "registry-timeout", image.DefaultStallTimeout, "how long a registry may make no progress")
}

// processLogger also takes over the logs of the Kubernetes libraries. Its format escapes control characters.
func processLogger(out io.Writer, verbose bool) logr.Logger {
	level := slog.LevelInfo
	if verbose {
		level-- // logr's V(1). Higher ones are client-go's, and can hold the bodies of Secrets.
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return logger
}
