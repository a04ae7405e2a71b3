package prepare

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chandler-olm/chandler/internal/bundle"
	"github.com/chandler-olm/chandler/internal/extension/certs"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/manifest"
)

// chooseCertProvider sets the provider in options, and notes it in the draft, if the bundle needs one.
func (p *preparation) chooseCertProvider(ctx context.Context, source *bundle.Bundle, owned []manifest.Ref, options *bundle.Options) error {
	if !source.NeedsCertificate() {
		return nil
	}
	inherited, err := p.inheritsCertificate(ctx, source, *options)
	if err == nil && !inherited {
		options.CertProvider, err = p.certProvider(ctx, owned)
	}
	p.Draft.Notes.CertProvider = string(options.CertProvider)
	return err
}

// inheritsCertificate reports whether the change finds, with no record of it, a Secret that is not cert-manager's.
// cert-manager would replace its certificate at once, while clients trust only that. If the spec asks for
// cert-manager, a change of provider follows.
func (p *preparation) inheritsCertificate(ctx context.Context, source *bundle.Bundle, options bundle.Options) (bool, error) {
	if !p.adopts() && p.change.Kind != decide.Rebuild {
		return false, nil
	}
	options.CertProvider = bundle.CertBuiltin
	var secrets []manifest.Ref
	// Rendering for the release itself reports any error.
	_ = allocate(ctx, func() (int64, error) {
		rendered, err := bundle.Render(source, options)
		for _, object := range rendered {
			if ref := manifest.RefTo(object); ref.Is(manifest.SecretKind) && certs.Involves(object) {
				secrets = append(secrets, ref)
			}
		}
		return 0, err
	})
	for _, ref := range secrets {
		secret, err := p.Session.Fetch(ctx, ref)
		if err != nil {
			return false, err
		}
		if secret != nil && (secret.GetAnnotations()[bundle.ServiceAnnotation] != "" || secret.GetAnnotations()["cert-manager.io/certificate-name"] == "") {
			return true, nil
		}
	}
	return false, nil
}

func (p *preparation) certProvider(ctx context.Context, owned []manifest.Ref) (bundle.CertProvider, error) {
	if wanted := decide.CertProvider(p.Extension, p.History().Current()); wanted != "" {
		return wanted, nil
	}
	// What is there may have no readable record.
	if len(manifest.OfKind(owned, manifest.CertificateKind)) > 0 {
		return bundle.CertManager, nil
	}
	if runs, err := p.certManagerRuns(ctx); err != nil || !runs {
		return bundle.CertBuiltin, err
	}
	return bundle.CertManager, nil
}

// certManagerRuns looks for the two programs that a certificate needs, by the labels that cert-manager's manifests, chart
// and operators give them. Its CRDs alone say little, since an uninstall leaves them.
func (p *preparation) certManagerRuns(ctx context.Context) (bool, error) {
	certificate := manifest.CertificateKind.WithVersion("v1")
	for _, kind := range []string{certificate.Kind, "Issuer"} {
		if served, err := p.Session.Serves(certificate.GroupVersion().WithKind(kind)); err != nil || !served {
			return false, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	deployments, err := p.Session.Kube.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/name in (cert-manager, cainjector)",
	})
	if err != nil {
		return false, fmt.Errorf("looking for cert-manager: %w", err)
	}
	available := map[string]int32{}
	for _, deployment := range deployments.Items {
		available[deployment.Labels["app.kubernetes.io/component"]] += deployment.Status.AvailableReplicas
	}
	return available["controller"] > 0 && available["cainjector"] > 0, nil
}
