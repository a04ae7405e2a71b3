// Package cli is the command line of chandler. Each file holds one command or one thing that commands share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// Exit codes. A command may choose another by returning an exitError.
const (
	exitFailure = 1
	exitUsage   = 2
)

// exitError is an error that ends the process with a code of its own.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return e.err.Error() }
func (e exitError) Unwrap() error { return e.err }

// Run executes the command line in args, whose first word is the program, and returns the exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	root := newRootCommand(args[0])
	root.SetArgs(args[1:])
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)

	// Whatever fails before a command's own code starts is a mistake in the command line.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(errOut, "Error:", printable(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if !started {
		fmt.Fprintf(errOut, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func newRootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:           "chandler",
		Short:         "Install and upgrade Kubernetes operators from catalogs",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl chandler"}
	}
	catalog := &cobra.Command{
		Use:   "catalog",
		Short: "Build, check and manage catalogs",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	catalog.AddCommand(newCatalogBuildCommand(), newCatalogPushCommand(), newCatalogValidateCommand())

	root.AddCommand(catalog, newQueryCommand(), newRenderCommand())
	root.AddCommand(newControllerCommand(), newManifestsCommand(), newServeCommand(), newDevCommand())
	root.AddCommand(newConsoleCommand(), newVersionCommand())
	return root
}
