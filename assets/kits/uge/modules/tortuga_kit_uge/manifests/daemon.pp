# The service of the qmaster or the execd. A running one is never restarted.
define tortuga_kit_uge::daemon {
  $service = "tortuga-sge-${title}"
  $settings = { 'daemon' => $title, 'programs' => $tortuga_kit_uge::cell::programs }
  $systemd = $facts['os']['family'] != 'Debian' or find_file('/run/systemd/system') =~ String

  file { $service:
    path    => if $systemd { "/etc/systemd/system/${service}.service" } else { "/etc/init.d/${service}" },
    content => if $systemd { epp('tortuga_kit_uge/service.epp', $settings + { 'cell' => $tortuga_kit_uge::cell::folder }) } else { epp('tortuga_kit_uge/init.epp', $settings) },
    owner   => 'root',
    group   => 'root',
    mode    => if $systemd { '0644' } else { '0755' },
  }
  -> service { $service:
    ensure   => running,
    enable   => true,
    provider => if $systemd { 'systemd' } else { 'debian' },
    require  => Class['tortuga_kit_uge::cell'],
  }
}
