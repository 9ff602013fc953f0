# Holds the site's proxy settings for other classes. It manages nothing.
class tortuga::config (
  Optional[String]                             $proxy_uri                  = undef,
  Optional[String]                             $proxy_user                 = undef,
  Optional[Variant[String, Sensitive[String]]] $proxy_password             = undef,
  Optional[String]                             $puppet_proxy_http_host     = undef,
  Optional[Variant[String, Integer]]           $puppet_proxy_http_port     = undef,
  Optional[String]                             $puppet_proxy_http_user     = undef,
  Optional[Variant[String, Sensitive[String]]] $puppet_proxy_http_password = undef,
) {
}
