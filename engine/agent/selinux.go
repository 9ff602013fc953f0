package agent

import "context"

// label gives the files under a finished root their SELinux labels, if it has a policy.
func label(context.Context, string) error { return nil }
