// Package apply makes the cluster hold an extension's objects: it applies them in stages by
// server-side apply, watches them for drift and health, and removes them.
package apply

import (
	"context"
	"net/http"
	"sync"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/chandler-olm/chandler/internal/extension/manifest"
	"github.com/chandler-olm/chandler/internal/kube/watch"
)

const (
	// FieldManager owns the fields that Chandler applies.
	FieldManager = "chandler"

	// readTimeout bounds a read. writeTimeout is longer than the 30 seconds that a webhook may take.
	readTimeout  = 15 * time.Second
	writeTimeout = time.Minute
)

// Cluster is the connection to one API server, with what has been seen and applied there.
type Cluster struct {
	// Kube, Dynamic and Metadata act with the caller's own rights.
	Kube     kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	crds       apiextensions.Interface
	crdWatcher watch.Client[*speclessCRDList]
	discovery  discovery.DiscoveryInterface
	config     *rest.Config
	http       *http.Client
	version    knownVersion
	// builtInMappings has a *meta.RESTMapping for each schema.GroupVersionKind.
	builtInMappings sync.Map

	// watching and changed are nil in a cluster that asks the API server each time.
	watching context.Context
	changed  func(extension string)

	mu      sync.Mutex
	mapper  meta.RESTMapper
	mirrors map[schema.GroupVersionResource]*watch.Mirror[Live]
	orphans *watch.Mirror[replicaSet]
	// extensions is keyed by owner label.
	extensions map[string]*memory
	claims     map[manifest.ID]string
}

// NewCluster connects to an API server.
func NewCluster(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS = -1
	c := &Cluster{
		config:     config,
		mirrors:    map[schema.GroupVersionResource]*watch.Mirror[Live]{},
		extensions: map[string]*memory{},
		claims:     map[manifest.ID]string{},
	}
	var err error
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if c.Kube, err = kubernetes.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	if c.crds, err = apiextensions.NewForConfigAndClient(config, c.http); err != nil {
		return nil, err
	}
	if c.crdWatcher, err = newCRDWatcher(config, c.http); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, c.discoveryClient()); err != nil {
		return nil, err
	}
	return c, c.resetMapper()
}

// Watch makes the cluster follow managed objects until ctx ends, and call changed with the name of an
// extension whose objects change. It must be called before any other method.
func (c *Cluster) Watch(ctx context.Context, changed func(extension string)) {
	c.watching = ctx
	c.changed = func(label string) {
		name := label
		c.mu.Lock()
		if known := c.extensions[label]; known != nil {
			name = known.extension
		}
		c.mu.Unlock()
		changed(name)
	}
}

// Forget drops what is remembered of an extension.
func (c *Cluster) Forget(extension string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	label := manifest.Owner{Name: extension}.Label()
	if known := c.extensions[label]; known != nil {
		known.stop()
	}
	delete(c.extensions, label)
	c.unclaim(extension)
}
