package repo

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
)

// passOn answers, without caching, if the path or a folder above it has a proxy.
func (s *Server) passOn(w http.ResponseWriter, r *http.Request) bool {
	proxies, asked := &s.store.View().Proxies, path.Clean(r.URL.Path)
	for folder := asked; proxies.Len() > 0 && len(folder) > 1; folder = path.Dir(folder) {
		proxy := proxies.Named(folder)
		if proxy == nil {
			continue
		}
		target, _ := url.Parse(proxy.URL) // it was checked when it was stored
		target.Path, target.RawPath, target.RawQuery = target.Path+strings.TrimPrefix(asked, folder), "", r.URL.RawQuery
		if strings.HasSuffix(r.URL.Path, "/") {
			target.Path += "/"
		}
		(&httputil.ReverseProxy{
			Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL, request.Out.Host = target, "" },
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			},
		}).ServeHTTP(w, r)
		return true
	}
	return false
}
