# The scheduler of a kit that this node's software profile is in, in the given role.
# Its controller, if it has one, also has the address at which this node reaches it.
function tortuga::scheduler(String[1] $kit, Enum['controller', 'compute', 'login'] $role) >> Hash {
  $cluster = lookup('tortuga::schedulers', Hash, 'first', {})[$kit]
  unless $cluster and $role in $cluster['roles'] {
    fail("software profile ${swprofilename} has a component of ${kit}, but not the role ${role} in a scheduler: give it that with scheduler-mgmt")
  }
  $controller = $cluster['controller']
  if $controller =~ Undef {
    $cluster
  } else {
    $address = if $controller['installer'] { tortuga::installer() } else { $controller['ip'] }
    $cluster + { 'controller' => $controller + { 'address' => $address } }
  }
}
