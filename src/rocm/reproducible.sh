#!/bin/sh
# A launcher for CMake that makes a HIP compile independent of the workspace's path, which -ffile-prefix-map does not.
# clang names a unit's symbols after a hash of its path, and writes that path into the GPU's bitcode.
workspace=$1
shift
source='' object='' previous='' is_hip=''
for word; do
    case $previous in
    -c) source=$word ;;
    -o) object=$word ;;
    esac
    case "$previous $word" in
    "-x hip" | *" --offload-arch=gfx"*) is_hip=yes ;;
    *" -cuid="* | *" -fuse-cuid="* | *" -fopenmp-targets"*) exec "$@" ;;
    esac
    previous=$word
done
[ -n "$is_hip" ] || exec "$@"

below=${PWD#"$workspace"/}
up=$(echo "$below" | sed 's|[^/][^/]*|..|g')
for word; do
    shift
    [ "$word" != "$source" ] || [ "$word" = "${word#"$workspace"/}" ] || word=$up${word#"$workspace"}
    set -- "$@" "$word"
done
# No two units of a program may have the same id, and one file may be compiled twice.
id=$({ echo "$below/$object" && cat "$source"; } | sha256sum | cut -c1-16)
exec "$@" "-cuid=$id"
