# A host from which users submit jobs. The engine tells the qmaster of it.
class tortuga_kit_uge::submit {
  tortuga::scheduler('uge', 'login')
  contain tortuga_kit_uge::cell
}
