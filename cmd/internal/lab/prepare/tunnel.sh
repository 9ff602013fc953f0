need wireguard-go
