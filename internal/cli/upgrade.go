package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/admin"
	"github.com/chandler-olm/chandler/internal/report"
)

// onLiving is onExtension for a command that makes no sense once the uninstall has begun.
func (f *sessionFlags) onLiving(run func(*session, *v1.ClusterExtension, []string) error) func(*cobra.Command, []string) error {
	return f.onExtension(func(s *session, extension *v1.ClusterExtension, more []string) error {
		if extension.DeletionTimestamp != nil {
			return fmt.Errorf("%s is being uninstalled", extension.Name)
		}
		return run(s, extension, more)
	})
}

type upgradeFlags struct {
	rolloutFlags
	specFlags
	approve bool
}

func newUpgradeCommand() *cobra.Command {
	var f upgradeFlags
	cmd := &cobra.Command{
		Use:   "upgrade NAME",
		Short: "Move an extension to another version, or change its settings",
		Long: `Change what an extension asks for. Show what would follow, ask, and follow it to its end.

With no flag that sets a field of the spec, a pinned version moves to the newest that can be reached.
Under manual approval the upgrade then waits for 'approve', unless --approve is given.`,
		Example: `  chandler upgrade beacon-operator
  chandler upgrade beacon-operator --version 0.2.0 --diff
  chandler upgrade beacon-operator --version '' --approval Manual`,
		Args:              needArgs("NAME"),
		ValidArgsFunction: f.completingArgs(extensionNames),
		RunE:              f.onLiving(f.run),
	}
	f.addSpec(cmd, &f.sessionFlags, true)
	cmd.Flags().BoolVar(&f.approve, "approve", false, "also approve the upgrade, if it needs that")
	f.addRollout(cmd, true)
	return cmd
}

func (f *upgradeFlags) run(s *session, extension *v1.ClusterExtension, _ []string) error {
	edit, err := admin.Draft(extension, func(next *v1.ClusterExtension) error {
		if f.given(s.cmd) || admin.Pin(next) == "" {
			return f.apply(s, next)
		}
		newest, err := s.client.Newest(s.ctx, next)
		if err != nil {
			return fmt.Errorf("%w; name a version with --version", err)
		}
		if newest != "" && admin.Above(newest, admin.Pin(next)) {
			next.Spec.Source.Catalog.Version = newest
		}
		return nil
	})
	if err != nil {
		return err
	}
	forecast := s.forecast(edit.After)
	if len(edit.Fields) == 0 {
		forecast.FallBack(extension)
	}
	if f.approve && forecast.Held {
		spec := edit.After.Spec
		spec.Upgrade.ApprovedVersion, forecast.Held = forecast.Next.Version, false
		if edit, err = admin.Draft(extension, func(next *v1.ClusterExtension) error { next.Spec = spec; return nil }); err != nil {
			return err
		}
	}
	if len(edit.Fields) == 0 && forecast.Idle() {
		s.idle(extension, forecast)
		return emitObject(s, extension)
	}
	question := "Upgrade " + extension.Name
	if forecast.Held || forecast.Idle() {
		question = "Change the spec of " + extension.Name
	}
	return f.carryOut(s, edit, forecast, "upgrade", question)
}

// idle says that an extension has what it asks for, and whether it could ask for more.
func (s *session) idle(extension *v1.ClusterExtension, forecast *admin.Forecast) {
	s.say("Nothing to do: %s is at %s, and asks for %s.", extension.Name, report.Version(forecast.Installed), admin.Wanted(extension))
	s.Notes(forecast.Notes)
	if newer, _ := s.client.Newest(s.ctx, extension); newer != "" && extension.Spec.Source.Catalog.Version != "" {
		s.Next(admin.Advice{Text: "See what the newer version " + newer + " would change", Command: []string{"chandler", "plan", extension.Name, "--version", newer}})
	}
}

func newPlanCommand() *cobra.Command {
	var f sessionFlags
	var spec specFlags
	var diff, exitCode bool
	cmd := &cobra.Command{
		Use:   "plan NAME",
		Short: "Show what an extension's next change would do",
		Long: `Show what the controller would do next about an extension: the objects that it would add, change and
remove, the permissions gained and lost, the images, the verdict on each changed CRD, and whatever is in
the way. Nothing is changed. The flags that set a field of the spec ask "what if".

The exit code is 1 if something is in the way, or if the plan cannot be worked out.`,
		Example: `  chandler plan beacon-operator
  chandler plan beacon-operator --version 0.2.0 --diff`,
		Args:              needArgs("NAME"),
		ValidArgsFunction: f.completingArgs(extensionNames),
		RunE: f.onLiving(func(s *session, extension *v1.ClusterExtension, _ []string) error {
			edit, err := admin.Draft(extension, func(next *v1.ClusterExtension) error { return spec.apply(s, next) })
			if err != nil {
				return err
			}
			forecast := s.forecast(edit.After)
			if len(edit.Fields) == 0 {
				forecast.FallBack(extension)
			}
			switch {
			case s.output.structured():
				if !diff {
					forecast.DropFields()
				}
				if err := emit(s, forecast); err != nil {
					return err
				}
			case forecast.Idle() && len(edit.Fields) == 0:
				s.idle(extension, forecast)
			default:
				s.Forecast(forecast, diff)
				if forecast.Held && len(edit.Fields)+len(forecast.Obstacles) == 0 {
					s.Next(admin.Advice{Text: "Let it go ahead", Command: []string{"chandler", "approve", extension.Name}})
				}
			}
			switch {
			case len(forecast.Obstacles) > 0 || !forecast.Idle() && forecast.Changes == nil && forecast.Recorded == nil:
				return errSaid
			case exitCode && !forecast.Idle():
				return exitError{exitPending, errSaid}
			}
			return nil
		}),
	}
	addDiffFlag(cmd, &diff)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if something would change")
	spec.addSpec(cmd, &f, true)
	f.addCluster(cmd)
	f.addPreview(cmd)
	return cmd
}

func newApproveCommand() *cobra.Command {
	var f rolloutFlags
	var version string
	cmd := &cobra.Command{
		Use:   "approve NAME",
		Short: "Let a held upgrade go ahead",
		Long: `Show the upgrade that waits for approval, ask, and follow it to its end. The approval is for that one
version. In a script, give --version, so that a newer one cannot slip in after the plan was reviewed.`,
		Example: `  chandler approve beacon-operator
  chandler approve beacon-operator --version 0.2.0 --yes`,
		Args:              needArgs("NAME"),
		ValidArgsFunction: f.completingArgs(extensionNames),
		RunE: f.onLiving(func(s *session, extension *v1.ClusterExtension, _ []string) error {
			forecast := s.forecast(extension)
			forecast.FallBack(extension)
			switch version = strings.TrimPrefix(version, "v"); {
			case forecast.Held && version != "" && forecast.Next.Version != version && (forecast.Installed == nil || forecast.Installed.Version != version):
				return fmt.Errorf("the upgrade of %s that waits is to %s, not %s", extension.Name, forecast.Next.Version, version)
			case version != "" && forecast.Installed != nil && forecast.Installed.Version == version && (!forecast.Held || forecast.Next.Version != version):
				s.say("Nothing to do: %s is already at %s.", extension.Name, version)
				return emitObject(s, extension)
			case !forecast.Held:
				err := fmt.Errorf("no upgrade of %s waits for approval", extension.Name)
				return advised{err, s.Writer, []admin.Advice{{Text: "See where it stands", Command: []string{"chandler", "status", extension.Name}}}}
			}
			edit, err := admin.Draft(extension, func(next *v1.ClusterExtension) error {
				next.Spec.Upgrade.ApprovedVersion, forecast.Held = forecast.Next.Version, false
				return nil
			})
			if err != nil {
				return err
			}
			return f.carryOut(s, edit, forecast, "upgrade", fmt.Sprintf("Approve %s %s", extension.Name, forecast.Next.Version))
		}),
	}
	cmd.Flags().StringVar(&version, "version", "", "refuse unless the upgrade that waits is to this `version`")
	f.addRollout(cmd, true)
	return cmd
}

func newRollbackCommand() *cobra.Command {
	var f rolloutFlags
	cmd := &cobra.Command{
		Use:   "rollback NAME [REVISION]",
		Short: "Go back to an earlier release",
		Long: `Go back to a revision that 'history' lists; by default to the last one with another version. The spec is
pinned to that version, so that it stays. 'upgrade' moves on again.

The objects come from the stored record, so no catalog and no registry is needed. Newer CRDs stay, so
that no stored field is lost.`,
		Example: `  chandler rollback beacon-operator
  chandler rollback beacon-operator 3 --diff`,
		Args: cobra.MatchAll(needArgs("NAME", "[REVISION]"), func(_ *cobra.Command, args []string) error {
			_, err := revisionIn(args[1:])
			return err
		}),
		ValidArgsFunction: f.completingArgs(extensionNames, revisionNumbers),
		RunE: f.onLiving(func(s *session, extension *v1.ClusterExtension, more []string) error {
			number, _ := revisionIn(more) // Args has checked it.
			edit, forecast, err := s.client.PlanRollback(s.ctx, extension, number)
			if err != nil {
				return err
			}
			return f.carryOut(s, edit, forecast, "rollback", "Roll "+extension.Name+" back")
		}),
	}
	f.addRollout(cmd, true)
	return cmd
}

func revisionIn(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 1 {
		return 0, errors.New("REVISION must be one of the numbers that 'history' lists, not " + strconv.Quote(args[0]))
	}
	return number, nil
}
