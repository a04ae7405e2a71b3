package extension

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/apply"
	"github.com/chandler-olm/chandler/internal/change"
	"github.com/chandler-olm/chandler/internal/condition"
	"github.com/chandler-olm/chandler/internal/crdsafety"
	"github.com/chandler-olm/chandler/internal/dependency"
	"github.com/chandler-olm/chandler/internal/fbc"
	"github.com/chandler-olm/chandler/internal/release"
)

// findings is all that a reconcile has learned. What it could not observe is unset.
type findings struct {
	now         time.Time
	recordsRead bool
	history     release.History
	decision    *change.Decision
	// offer is the package as the supplying catalog has it.
	offer  *fbc.Package
	plan   *v1.UpgradePlan
	health *health
	// uninstalling is what the uninstall waits for.
	uninstalling          string
	ignoresServiceAccount bool
}

// summary builds a status out of the one before.
type summary struct {
	findings
	extension *v1.ClusterExtension
	status    v1.ClusterExtensionStatus
	err       error
}

// summarize is the one place where an extension's status is set. What was not observed keeps its last value.
func summarize(extension *v1.ClusterExtension, f findings, err error) v1.ClusterExtensionStatus {
	s := &summary{findings: f, extension: extension, status: *extension.Status.DeepCopy(), err: err}
	s.setTarget()
	s.setInstalled()
	s.setDeprecations()
	s.setAvailable()
	s.setProgressing()
	s.setReady()
	s.status.ObservedGeneration = extension.Generation
	return s.status
}

func (s *summary) set(kind string, status metav1.ConditionStatus, reason string, lines ...string) {
	meta.SetStatusCondition(&s.status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: condition.Message(lines...), ObservedGeneration: s.extension.Generation,
	})
}

// keep leaves a condition as it is, and gives a new one the status Unknown.
func (s *summary) keep(kind, reason, message string) {
	if old := meta.FindStatusCondition(s.status.Conditions, kind); old != nil {
		old.ObservedGeneration = s.extension.Generation
	} else {
		s.set(kind, metav1.ConditionUnknown, reason, message)
	}
}

func (s *summary) deleting() bool { return s.extension.DeletionTimestamp != nil }

func (s *summary) setTarget() {
	d := s.decision
	sameSpec := s.status.ObservedGeneration == s.extension.Generation
	switch {
	case d != nil && d.Target != nil:
		s.status.Resolved = d.Target
	case d != nil && !d.TargetUnknown || !sameSpec:
		s.status.Resolved = nil
	}

	switch old := s.status.Plan; {
	case s.plan != nil:
		s.status.Plan = s.plan
	case d != nil && d.Held != nil && old != nil && old.Bundle == d.Held.Bundle.Metadata():
	case d != nil && !d.TargetUnknown || !sameSpec:
		s.status.Plan = nil
	}
}

func (s *summary) setInstalled() {
	deployed := s.history.Deployed()
	if deployed != nil {
		s.status.Install = &v1.ClusterExtensionInstallStatus{Bundle: deployed.Bundle.Metadata()}
	}
	switch {
	case deployed != nil:
		s.set(v1.TypeInstalled, metav1.ConditionTrue, v1.ReasonSucceeded, fmt.Sprintf("Installed bundle %s successfully", deployed.Bundle.Image))
	case s.status.Install != nil || !s.recordsRead || s.history.Current() != nil:
		s.keep(v1.TypeInstalled, v1.ReasonNotObserved, "The release records cannot be read")
	case s.err != nil || s.history.Last(func(r *release.Record) bool { return r.Status == common.StatusFailed }) != nil:
		s.set(v1.TypeInstalled, metav1.ConditionFalse, v1.ReasonFailed, "No bundle is installed; Progressing says why")
	default:
		s.set(v1.TypeInstalled, metav1.ConditionFalse, v1.ReasonAbsent, "No bundle is installed")
	}
}

func (s *summary) setAvailable() {
	switch {
	case s.health != nil && len(s.health.ailments) == 0:
		s.set(v1.TypeAvailable, metav1.ConditionTrue, v1.ReasonAvailable, "All objects exist, and all workloads are available")
	case s.health != nil:
		s.set(v1.TypeAvailable, metav1.ConditionFalse, v1.ReasonUnavailable, s.health.ailments...)
	case meta.IsStatusConditionFalse(s.status.Conditions, v1.TypeInstalled):
		s.set(v1.TypeAvailable, metav1.ConditionFalse, v1.ReasonAbsent, "No bundle is installed")
	default:
		s.keep(v1.TypeAvailable, v1.ReasonNotObserved, "The workloads have not been assessed")
	}
}

func (s *summary) setReady() {
	resolved, installed := s.status.Resolved, s.status.Install
	switch {
	case s.deleting():
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonAbsent, "The extension is being uninstalled")
	case installed == nil:
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonAbsent, "No bundle is installed")
	case resolved == nil:
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonNotAtTarget, installed.Bundle.Name+" is installed, but there is no target; Progressing says why")
	case resolved.Bundle != installed.Bundle:
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonNotAtTarget, fmt.Sprintf("%s is installed, and the target is %s", installed.Bundle.Name, resolved.Bundle.Name))
	case s.reconfiguring():
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonNotAtTarget, installed.Bundle.Name+" is installed, but not yet as the spec asks")
	case !meta.IsStatusConditionTrue(s.status.Conditions, v1.TypeAvailable):
		s.set(v1.TypeReady, metav1.ConditionFalse, v1.ReasonUnavailable, installed.Bundle.Name+" is installed, but not available")
	default:
		s.set(v1.TypeReady, metav1.ConditionTrue, v1.ReasonSucceeded, installed.Bundle.Name+" is installed and available")
	}
}

// reconfiguring reports whether the installed bundle may lack what the spec says of it.
func (s *summary) reconfiguring() bool {
	if s.history.Deployed() == nil {
		old := meta.FindStatusCondition(s.status.Conditions, v1.TypeReady)
		return s.status.ObservedGeneration != s.extension.Generation || old != nil && old.Reason == v1.ReasonNotAtTarget
	}
	return s.decision == nil || s.decision.Change != nil || s.decision.Held != nil
}

// setProgressing gives the reason that most needs a person, and a message with every cause.
func (s *summary) setProgressing() {
	d := s.decision
	if d == nil {
		d = &change.Decision{}
	}
	causes := slices.Concat(s.lostRecord(), condition.Causes(s.err))
	overdue, onTheWay := s.deadline(d)
	var approval []string
	if d.Held != nil {
		approval = []string{fmt.Sprintf("The upgrade to %s waits for approval: set spec.upgrade.approvedVersion to %q", d.Held.Bundle.Name, d.Held.Bundle.Version)}
	}
	set := func(status metav1.ConditionStatus, reason string, headline ...string) {
		s.set(v1.TypeProgressing, status, reason, slices.Concat(headline, causes, overdue, approval, s.warnings(d))...)
	}

	switch {
	case s.extension.Spec.Suspend && s.deleting():
		set(metav1.ConditionFalse, v1.ReasonSuspended, "The uninstall waits until spec.suspend is false")
	case s.extension.Spec.Suspend:
		set(metav1.ConditionFalse, v1.ReasonSuspended, "Nothing is changed or repaired while spec.suspend is true")
	case is[*change.SpecError](s.err):
		set(metav1.ConditionFalse, v1.ReasonInvalidConfiguration)
	case needsPerson(s.err):
		set(metav1.ConditionFalse, v1.ReasonBlocked)
	case overdue != nil && d.Change == nil:
		set(metav1.ConditionFalse, v1.ReasonProgressDeadlineExceeded)
	case s.err != nil || causes != nil && d.Change == nil:
		set(metav1.ConditionTrue, v1.ReasonRetrying)
	case s.deleting():
		set(metav1.ConditionTrue, v1.ReasonRollingOut, "Uninstalling; waiting for "+cmp.Or(s.uninstalling, "the last finalizer"))
	case d.Change != nil:
		set(metav1.ConditionTrue, v1.ReasonRollingOut, doing(d.Change))
	case d.Held != nil:
		set(metav1.ConditionFalse, v1.ReasonAwaitingApproval)
	case onTheWay != "":
		set(metav1.ConditionTrue, v1.ReasonRollingOut, onTheWay)
	default:
		set(metav1.ConditionTrue, v1.ReasonSucceeded, "Desired state reached")
	}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// needsPerson reports whether no retry can help until somebody changes something.
func needsPerson(err error) bool {
	return is[*change.UnusableError](err) || is[*crdsafety.Refusal](err) || is[*apply.OwnershipError](err) ||
		is[*strangerError](err) || errors.Is(err, dependency.ErrUnsupported)
}

func doing(next *change.Change) string {
	verb := map[change.Kind]string{
		change.Install: "Installing", change.Upgrade: "Upgrading to", change.Reconfigure: "Reconfiguring",
		change.Rebuild: "Rebuilding the release record of", change.Rollback: "Rolling back to", change.Resume: "Resuming the rollout of",
	}[next.Kind]
	if next.From != nil {
		return verb + " " + next.Bundle.Name
	}
	return fmt.Sprintf("%s %s from the image %s", verb, next.Bundle.Name, next.Bundle.Image)
}

// deadline says that a release was not available in time, or else what is still being waited for.
func (s *summary) deadline(d *change.Decision) (overdue []string, onTheWay string) {
	deployed := s.history.Deployed()
	if deployed == nil || s.deleting() {
		return nil, ""
	}
	if d.Rejected != nil {
		return []string{fmt.Sprintf("%s was not available by the progress deadline, and was rolled back to %s; it is tried again when the spec or that bundle changes",
			d.Rejected.Name, deployed.Bundle.Name)}, ""
	}
	deadline := change.Deadline(s.extension, deployed)
	switch {
	case deadline.IsZero() || meta.IsStatusConditionTrue(s.status.Conditions, v1.TypeAvailable):
	case s.now.Before(deadline):
		return nil, fmt.Sprintf("Waiting until %s for %s to be available", deadline.UTC().Format(time.RFC3339), deployed.Bundle.Name)
	default:
		return []string{fmt.Sprintf("%s was not available within %d minutes; Available says why", deployed.Bundle.Name, int(deadline.Sub(deployed.DeployedAt).Minutes()))}, ""
	}
	if d.Waiting == "" && d.Target != nil && d.Target.Bundle != deployed.Bundle.Metadata() {
		return nil, "On the way to " + d.Target.Bundle.Name
	}
	return nil, d.Waiting
}

// lostRecord says that the record of what is installed is corrupt or gone.
func (s *summary) lostRecord() []string {
	switch current := s.history.Current(); {
	case !s.recordsRead || s.deleting():
	case current != nil && current.Damage != nil:
		return []string{current.Damage.Error()}
	case current == nil && s.status.Install != nil:
		return []string{fmt.Sprintf("the deployed release record of %s is missing", s.status.Install.Bundle.Name)}
	}
	return nil
}

// warnings is what an admin should know, though it stands in nobody's way.
func (s *summary) warnings(d *change.Decision) []string {
	warnings := slices.Clone(d.Notes)
	for _, record := range s.history {
		if record.Damage != nil && record != s.history.Current() {
			warnings = append(warnings, record.Damage.Error())
		}
	}
	if s.ignoresServiceAccount {
		warnings = append(warnings, fmt.Sprintf("spec.serviceAccount is ignored, as it was by OLM v1, until the annotation %s is \"true\"", v1.UseServiceAccountAnnotation))
	}
	return warnings
}

// setDeprecations holds only the catalog's messages, and keeps the last ones while no catalog has the package.
func (s *summary) setDeprecations() {
	if s.offer == nil {
		for _, kind := range []string{v1.TypeDeprecated, v1.TypePackageDeprecated, v1.TypeChannelDeprecated} {
			s.keep(kind, v1.ReasonDeprecationStatusUnknown, "No catalog has said whether the package is deprecated")
		}
	} else {
		var channels, bundle []string
		for _, channel := range s.offer.Channels {
			if channel.Deprecation != "" && slices.Contains(s.extension.Spec.Source.Catalog.Channels, channel.Name) {
				channels = append(channels, channel.Deprecation)
			}
		}
		for _, listing := range s.offer.Bundles {
			if listing.Deprecation != "" && s.status.Install != nil && listing.Name == s.status.Install.Bundle.Name {
				bundle = []string{listing.Deprecation}
			}
		}
		whole := slices.DeleteFunc([]string{s.offer.Deprecation}, func(message string) bool { return message == "" })
		s.deprecate(v1.TypeDeprecated, "not deprecated", slices.Concat(whole, channels, bundle))
		s.deprecate(v1.TypePackageDeprecated, "package not deprecated", whole)
		s.deprecate(v1.TypeChannelDeprecated, "channel not deprecated", channels)
		if s.status.Install != nil {
			s.deprecate(v1.TypeBundleDeprecated, "bundle not deprecated", bundle)
		}
	}
	switch old := meta.FindStatusCondition(s.status.Conditions, v1.TypeBundleDeprecated); {
	case s.status.Install == nil:
		s.set(v1.TypeBundleDeprecated, metav1.ConditionUnknown, v1.ReasonAbsent, "No bundle is installed")
	case old == nil || old.Reason == v1.ReasonAbsent:
		s.set(v1.TypeBundleDeprecated, metav1.ConditionUnknown, v1.ReasonDeprecationStatusUnknown, "No catalog has said whether the bundle is deprecated")
	default:
		old.ObservedGeneration = s.extension.Generation
	}
}

func (s *summary) deprecate(kind, otherwise string, messages []string) {
	if len(messages) == 0 {
		s.set(kind, metav1.ConditionFalse, v1.ReasonNotDeprecated, otherwise)
	} else {
		s.set(kind, metav1.ConditionTrue, v1.ReasonDeprecated, messages...)
	}
}
