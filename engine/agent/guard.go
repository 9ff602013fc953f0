package agent

import (
	"context"
	"log/slog"
	"time"

	"cluster/tortuga/engine/api"
)

// Guard runs inside an OS installer, and returns nil only when the engine lets
// it partition. It waits as long as the engine waits for an admin.
func Guard(ctx context.Context, join string, disks Disks) error {
	_, err := askToWipe(ctx, join, disks)
	return err
}

// askToWipe returns the disks that the leave is for.
func askToWipe(ctx context.Context, join string, disks Disks) ([]api.Disk, error) {
	given, err := api.ParseJoin(join)
	if err != nil {
		return nil, err
	}
	s := connect(credentials{Engine: given.Engine, CAHash: given.CAHash, Proxy: given.Proxy})
	defer s.close()
	for told := ""; ; {
		// Every disk counts, not only the built-in ones, since a template may name any.
		report := api.DiskReport{Token: given.Token, Disks: disks.writable()}
		for i, disk := range report.Disks {
			report.Disks[i].HasData = disks.holdsData(disk.Name)
		}
		answer, err := call(ctx, s, api.AskToWipe, report)
		if err != nil || answer.Granted {
			return report.Disks, err
		}
		if answer.Reason != told {
			told = answer.Reason
			slog.Warn("this node " + told)
		}
		if err := sleep(ctx, 2*time.Second); err != nil {
			return nil, err
		}
	}
}
