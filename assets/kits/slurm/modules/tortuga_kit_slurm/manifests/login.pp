# Slurm's commands, for users and for the kit's program.
class tortuga_kit_slurm::login {
  tortuga::scheduler('slurm', 'login')
  contain tortuga_kit_slurm
}
