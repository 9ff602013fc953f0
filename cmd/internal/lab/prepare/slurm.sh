need munge:munge slurmctld:slurmctld slurmd:slurmd slurm-client
