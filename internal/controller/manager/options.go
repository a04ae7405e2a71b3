package manager

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/catalog/server"
	"github.com/chandler-olm/chandler/internal/catalog/store"
	"github.com/chandler-olm/chandler/internal/deploy"
	"github.com/chandler-olm/chandler/internal/image"
)

// Role says which part of the work a process does.
type Role string

const (
	// RoleAll does both of the others' work.
	RoleAll Role = "all"
	// RoleCatalog loads and serves catalogs.
	RoleCatalog Role = "catalog"
	// RoleExtension installs extensions. It loads catalogs for itself, and serves none.
	RoleExtension Role = "extension"
)

// maxExternalURL leaves room in status.urls.base for the longest catalog name.
const maxExternalURL = 525 - len("/catalogs/") - validation.DNS1123SubdomainMaxLength

// sharedMemory is what all catalogs and extensions but one may take at once while they are worked on.
const sharedMemory = 192 << 20

// memoryCeiling is what that one may take. It counts estimates, which run high, so a limit below the manifests' does not lower it.
func memoryCeiling(limit int64) int64 {
	if limit == 0 {
		return 0
	}
	return max(limit, 1<<30) / 8 * 5
}

// Options configure Run. Only Config and CacheDir are required.
type Options struct {
	Config   *rest.Config
	CacheDir string
	// Role defaults to RoleAll.
	Role Role
	// SystemNamespace holds the release records and the Leases. It defaults to olmv1-system.
	SystemNamespace string
	// LeaderElect lets several processes of one role run, of which one writes.
	LeaderElect bool

	// Listen defaults to a free port on loopback.
	Listen string
	// OnListen is told the listener's URL, before anything is served.
	OnListen func(url string)
	// ExternalURL is the start of status.urls.base, and defaults to the listener's URL.
	ExternalURL string
	// TLSCert and TLSKey are PEM files, which are read again when they change.
	TLSCert, TLSKey string
	TLSProfile      TLSProfile
	// MetricsListen moves /metrics to an address of its own, with TLS, for callers that the cluster authorises.
	// Without TLSCert, the extension role takes the catalog service's certificate from its Secret.
	MetricsListen string
	// AnonymousMetrics keeps /metrics on Listen as well.
	AnonymousMetrics bool
	// Guard, if set, is put in front of every route on Listen.
	Guard func(http.Handler) http.Handler
	// Console is served at /, unless the role is RoleExtension.
	Console http.Handler

	// GlobalPullSecret is name or namespace/name. It defaults to chandler-pull-secret, and need not exist.
	GlobalPullSecret string
	// Images, Store and Server are passed on to those packages.
	Images image.Options
	Store  store.Options
	Server server.Options
	// MemoryLimit is the container's, or zero. Store.Budget, which extensions use too, defaults to one that fits it.
	MemoryLimit int64

	Clock  clock.PassiveClock
	Logger logr.Logger
}

// Validate finds the mistakes that need no cluster to see. Run does so too.
func (o Options) Validate() error {
	var problems []error
	if !slices.Contains([]Role{"", RoleAll, RoleCatalog, RoleExtension}, o.Role) {
		problems = append(problems, fmt.Errorf("the role %q is not all, catalog or extension", o.Role))
	}
	if o.SystemNamespace != "" && len(validation.IsDNS1123Label(o.SystemNamespace)) > 0 {
		problems = append(problems, fmt.Errorf("the system namespace %q is not a valid namespace name", o.SystemNamespace))
	}
	if (o.TLSCert == "") != (o.TLSKey == "") {
		problems = append(problems, errors.New("TLS needs both a certificate and a key"))
	}
	if _, err := o.TLSProfile.config(); err != nil {
		problems = append(problems, err)
	}
	if o.MetricsListen != "" && o.TLSCert == "" && o.Role != RoleExtension {
		problems = append(problems, errors.New("--metrics-bind-address needs --tls-cert and --tls-key"))
	}
	if secret := o.withDefaults().globalPullSecret(); o.GlobalPullSecret != "" &&
		len(validation.IsDNS1123Label(secret.Namespace))+len(validation.IsDNS1123Subdomain(secret.Name)) > 0 {
		problems = append(problems, fmt.Errorf("the global pull secret %q is not of the form name or namespace/name", o.GlobalPullSecret))
	}
	if o.ExternalURL != "" {
		u, err := url.Parse(o.ExternalURL)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil ||
			strings.ContainsAny(o.ExternalURL, "?# ") || len(o.ExternalURL) > maxExternalURL {
			problems = append(problems, fmt.Errorf("the external URL must be http or https, with no login or query, and at most %d characters long", maxExternalURL))
		}
	}
	return errors.Join(problems...)
}

func (o Options) withDefaults() Options {
	o.Role = cmp.Or(o.Role, RoleAll)
	o.SystemNamespace = cmp.Or(o.SystemNamespace, deploy.Namespace)
	o.Listen = cmp.Or(o.Listen, "127.0.0.1:0")
	o.GlobalPullSecret = cmp.Or(o.GlobalPullSecret, deploy.GlobalPullSecret)
	o.ExternalURL = strings.TrimRight(o.ExternalURL, "/")
	// The catalog role has no other work, so the store's own budget does.
	if o.Store.Budget == nil && o.Role != RoleCatalog {
		o.Store.Budget = budget.New(sharedMemory, memoryCeiling(o.MemoryLimit))
	}
	if o.Console != nil {
		o.Server.Console = o.Console
	}
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	if o.Logger.IsZero() {
		o.Logger = log.Log
	}
	return o
}

func (o Options) globalPullSecret() client.ObjectKey {
	if namespace, name, ok := strings.Cut(o.GlobalPullSecret, "/"); ok {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return o.systemKey(o.GlobalPullSecret)
}

func (o Options) systemKey(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: o.SystemNamespace, Name: name}
}

// LeaseName names the Lease, in the system namespace, that the processes of a role compete for.
func (r Role) LeaseName() string { return "chandler-" + string(r) }
