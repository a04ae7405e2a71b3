package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	v1 "github.com/chandler-olm/chandler/api/v1"
)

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
