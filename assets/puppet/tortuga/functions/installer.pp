# The address or name at which this node reaches the installer.
function tortuga::installer() >> String[1] {
  [getvar('primary_installer_address'), $facts['tortuga_installer'], getvar('primary_installer_hostname')].filter |$host| { $host =~ String[1] }[0]
}
