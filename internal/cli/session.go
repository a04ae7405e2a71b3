package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "github.com/chandler-olm/chandler/api/v1"
	"github.com/chandler-olm/chandler/internal/admin"
	"github.com/chandler-olm/chandler/internal/browse"
	"github.com/chandler-olm/chandler/internal/catalogclient"
	"github.com/chandler-olm/chandler/internal/deploy"
	"github.com/chandler-olm/chandler/internal/image"
	"github.com/chandler-olm/chandler/internal/report"
	"github.com/chandler-olm/chandler/internal/terminal"
)

// sessionFlags are the flags of the commands that work on a cluster. Each command registers those that it uses.
type sessionFlags struct {
	kubeFlags
	output          outputFormat
	requestTimeout  time.Duration
	systemNamespace string
	registry        image.Options

	yes, dryRun, wait bool
	timeout           time.Duration
}

// addCluster registers the kubeconfig flags, and -o with json, yaml and any more formats.
func (f *sessionFlags) addCluster(cmd *cobra.Command, formats ...outputFormat) {
	cmd.Flags().SortFlags = false
	addChoice(cmd, &f.output, "output", "o", "the output format", append([]outputFormat{formatJSON, formatYAML}, formats...)...)
	f.addKube(cmd)
	cmd.Flags().DurationVar(&f.requestTimeout, "request-timeout", 30*time.Second, "how long one request to the cluster may take")
}

func (f *sessionFlags) addRecords(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.systemNamespace, "system-namespace", deploy.Namespace, "the `namespace` of the controller's release records")
}

// addPreview is for the commands that pull a bundle to see what it would change.
func (f *sessionFlags) addPreview(cmd *cobra.Command) {
	f.addRecords(cmd)
	addRegistryFlags(cmd.Flags(), &f.registry)
}

// addChanging is for the commands that change the cluster.
func (f *sessionFlags) addChanging(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show what would happen, and change nothing")
	cmd.Flags().BoolVar(&f.wait, "wait", true, "follow the change until the controller has made it")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait")
}

// session is one run of a command.
type session struct {
	*sessionFlags
	ctx context.Context
	cmd *cobra.Command
	// Writer is for people: standard output or, where -o takes that, standard error.
	report.Writer
	stderr *terminal.Screen
	// client is nil until connect.
	client *admin.Client
}

func (f *sessionFlags) session(ctx context.Context, cmd *cobra.Command) *session {
	s := &session{sessionFlags: f, ctx: ctx, cmd: cmd, stderr: terminal.NewScreen(cmd.ErrOrStderr())}
	if s.Screen = terminal.NewScreen(cmd.OutOrStdout()); f.output.structured() {
		s.Screen = s.stderr
	}
	s.Program = strings.Fields(cmd.Root().DisplayName())
	if f.kubeconfig != "" {
		s.Cluster = append(s.Cluster, "--kubeconfig", f.kubeconfig)
	}
	if f.context != "" {
		s.Cluster = append(s.Cluster, "--context", f.context)
	}
	return s
}

// onCluster makes a command's RunE.
func (f *sessionFlags) onCluster(run func(s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if f.timeout < 0 || f.timeout == 0 && cmd.Flags().Changed("timeout") {
			return exitError{exitUsage, errors.New("--timeout must be positive; --wait=false does not wait")}
		}
		s := f.session(cmd.Context(), cmd)
		if err := s.connect(); err != nil {
			return err
		}
		return cmp.Or(run(s, args), s.Err())
	}
}

// onExtension is onCluster for a command whose first argument names an extension.
func (f *sessionFlags) onExtension(run func(s *session, extension *v1.ClusterExtension, more []string) error) func(*cobra.Command, []string) error {
	return f.onCluster(func(s *session, args []string) error {
		extension, err := s.client.Extension(s.ctx, args[0])
		if err != nil {
			return err
		}
		return run(s, extension, args[1:])
	})
}

func (s *session) connect() error {
	// The libraries log what they also return.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	config, err := s.restConfig()
	if err != nil {
		return err
	}
	config.Timeout = s.requestTimeout
	config.WarningHandler = rest.NewWarningWriter(printableWriter{s.cmd.ErrOrStderr()}, rest.WarningWriterOptions{Deduplicate: true})
	images, err := image.NewClient(s.registry)
	if err != nil {
		return err
	}
	s.client, err = admin.Connect(config, admin.Options{
		SystemNamespace: s.systemNamespace, Images: images,
		Reach: func(catalog *v1.ClusterCatalog) browse.Query { return queryOf(config, catalog) },
	})
	return err
}

func queryOf(config *rest.Config, catalog *v1.ClusterCatalog) browse.Query {
	return func(ctx context.Context, query string, variables map[string]any, result any) error {
		endpoint, err := catalogclient.For(config, catalog)
		if err != nil {
			return err
		}
		web := &http.Client{Transport: endpoint.Transport, Timeout: config.Timeout}
		client, err := newGraphQLClient(web, endpoint.Base.JoinPath("api/v1/graphql").String(), "")
		if err != nil {
			return err
		}
		err = client.query(ctx, query, variables, result)
		if err != nil && endpoint.Proxied && strings.Contains(err.Error(), "403 Forbidden") {
			return errors.New("the API server does not let you reach the catalog service; ask for the ClusterRole chandler-catalog-reader")
		}
		return err
	}
}

func (s *session) warn(err error) {
	s.stderr.Item(terminal.Yellow.Of("Warning: "), terminal.Plain.Of(err.Error()))
}

// busy runs slow work under a spinner. The work must write nothing.
func busy[T any](s *session, text string, work func() T) T {
	defer s.stderr.Spin(text).Stop()
	return work()
}

// confirm asks whether to do what has just been shown.
func (s *session) confirm(question string) error {
	if err := cmp.Or(s.ctx.Err(), s.Err()); err != nil || s.yes {
		return err
	}
	if config, err := s.loader().RawConfig(); err == nil && cmp.Or(s.context, config.CurrentContext) != "" {
		question += " on " + cmp.Or(s.context, config.CurrentContext)
	}
	switch agreed, err := s.stderr.Confirm(s.ctx, s.cmd.InOrStdin(), question+"?"); {
	case errors.Is(err, terminal.ErrNoTerminal):
		return exitError{exitDeclined, fmt.Errorf("%w, so nothing was changed; pass --yes to go ahead", err)}
	case err != nil:
		return err
	case !agreed:
		s.stderr.Line("Nothing was changed.")
		return exitError{exitDeclined, errSaid}
	}
	return nil
}

// follow runs a wait under a spinner.
func (s *session) follow(wait func(admin.Watcher) (admin.Sighting, error)) (admin.Sighting, error) {
	spinner := s.stderr.Spin("")
	defer spinner.Stop()
	seen, err := wait(admin.Watcher{Timeout: s.timeout, Tell: spinner.Set})
	if s.ctx.Err() != nil {
		err = errors.New("interrupted; the change has been asked for, and the controller goes on with it")
	}
	return seen, err
}

// verdict turns the end of a wait into the command's error. subject reads like "the upgrade of demo".
func (s *session) verdict(subject string, seen admin.Sighting) error {
	why := "\n  " + strings.ReplaceAll(seen.Why, "\n", "\n  ")
	switch seen.Outcome {
	case admin.Held:
		return exitError{exitPending, errSaid}
	case admin.Failed:
		return fmt.Errorf("%s has failed:%s", subject, why)
	case admin.TimedOut:
		return exitError{exitTimeout, fmt.Errorf("%s has not ended within %s, and the controller goes on with it:%s", subject, s.timeout, why)}
	}
	return nil
}

func (s *session) done(format string, args ...any) {
	s.Gap()
	s.Item(terminal.Plain.Of(""), terminal.Green.Of(fmt.Sprintf(format, args...)))
}

func (s *session) say(format string, args ...any) {
	s.Item(terminal.Plain.Of(""), terminal.Plain.Of(fmt.Sprintf(format, args...)))
}

const dryRunNotice = "This was a dry run: nothing was changed."

// send asks about an edit that has been shown, and sends it. A dry run ends here, with no error and nothing sent.
func send[T client.Object](s *session, edit *admin.Edit[T], forceConflicts bool, question string) (sent bool, err error) {
	if err := edit.Conflicts(); err != nil && !forceConflicts {
		return false, err
	}
	// Nobody should be asked about what the API server would refuse.
	if err := edit.Validate(s.ctx, s.client); err != nil {
		return false, err
	}
	if s.dryRun {
		s.say(dryRunNotice)
		return false, emitObject(s, edit.After)
	}
	if len(edit.Fields) == 0 {
		return true, nil
	}
	if err := s.confirm(question); err != nil {
		return false, err
	}
	err = edit.Send(s.ctx, s.client)
	return err == nil, err
}
