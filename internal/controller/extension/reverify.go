package extension

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chandler-olm/chandler/internal/budget"
	"github.com/chandler-olm/chandler/internal/extension/decide"
	"github.com/chandler-olm/chandler/internal/extension/prepare"
)

// reverify holds the installed image to a spec.verify that has changed since. A failure leaves the release as it is.
func (r *reconciler) reverify(ctx context.Context, p *pass) error {
	f, name := &p.State, p.Object.Name
	record := f.deployed()
	if f.outcome == nil || record.Foreign {
		return nil
	}
	notes := record.Notes
	trust := decide.TrustIn(p.Object, record.Bundle, notes.Catalog, f.outcome.Catalogs, &notes.Signature)
	if len(trust.Verify) > 0 {
		ref := record.Bundle.At(notes.Digest)
		job := r.verifications.Get(name, fmt.Sprint(ref, trust.Signature), func(ctx context.Context) (string, error) {
			return budget.Run(ctx, r.Budget, name, func(ctx context.Context) (string, error) {
				_, signedBy, err := r.Images.Verify(ctx, ref, trust.Verify...)
				return signedBy, err
			})
		})
		if job.Err != nil {
			return prepare.ImageError(job.Err, record.Bundle.Name+" (which stays installed)", "cannot verify bundle %s")
		}
		if !job.Done {
			f.verifying = record.Bundle.Name
			return nil
		}
		// A record without a digest does not say whether the tag still points at what was installed.
		if cmp.Or(notes.Digest, record.Bundle.NamedDigest()) != "" {
			trust.Signature.By = job.Value
		}
	}
	if trust.Signature != notes.Signature {
		notes.Signature = trust.Signature
		if _, err := f.Release.Note(ctx, record, notes); err != nil {
			return err
		}
	}
	r.verifications.Forget(name)
	return nil
}
