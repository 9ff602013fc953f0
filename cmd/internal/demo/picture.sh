#!/bin/sh
# Photographs PROGRAM's demo in an xterm, while its rack boots. Run it with "task picture".
set -eu
program=$1 picture=$2

LC_ALL=C.UTF-8 CI='' NO_COLOR='' xterm -tn xterm-256color -geometry 132x36+0+0 -fa 'DejaVu Sans Mono' -fs 12 -b 10 -bg '#16181d' -fg '#d8dee9' \
  -xrm '*color1: #f0626b' -xrm '*color9: #f0626b' -xrm '*color2: #7fc66d' -xrm '*color3: #e5c07b' -xrm '*color6: #56b6c2' -xrm '*color14: #56b6c2' \
  -e "$program" demo --nodes 84 &
terminal=$!
trap 'kill $terminal' EXIT # the demo removes its folder at the hang-up

sleep 10
import -window "$(xdotool search --class xterm)" -strip "PNG8:$picture"
