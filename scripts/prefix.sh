# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# Where install and uninstall work, from PREFIX and DESTDIR. Source it after lib.sh.

prefix=${PREFIX:-/usr/local}
[[ $prefix =~ ^/[[:alnum:]/._+@-]*$ ]] ||
	die "PREFIX='$prefix' is compiled into perf. It must be an absolute path, with no" \
		"space, and nothing else but letters, digits and / . _ + @ -"
prefix=$(realpath -ms "$prefix")
prefix=${prefix%/}
target=$(realpath -ms -- "${DESTDIR:-}$prefix/")
# perf's Makefiles would read them too.
unset PREFIX DESTDIR

# What install made, relative to $target, each directory before its contents.
manifest=$target/$perf_home/manifest

# dpkg takes the files of an earlier make install over without a word.
! dpkg-query -S "$target/bin/perf-holdfast" &>/dev/null ||
	die "$target/bin/perf-holdfast belongs to the package. First run: apt remove perf-holdfast"

nearest=$target/$perf_home
until [[ -e $nearest ]]; do
	nearest=$(dirname "$nearest")
done
[[ -d $nearest && -w $nearest ]] || die "$nearest is not a directory that you can write to." \
	"Run make with sudo, or give another prefix, such as PREFIX=\$HOME/.local"
