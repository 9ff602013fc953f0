need nginx-light:nginx
