# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Paths and messages that every script shares. Source it first.

set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# The work trees, which all architectures share. $build, below, has what is built from them.
trees=$top/build
cache=${HOLDFAST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/holdfast}
jobs=${JOBS:-$(nproc)}

bases="6.12 7.3 6.1"
# The status of scripts/fetch and scripts/tree when Debian no longer has the source of 7.3.
not_in_archive=3
flavours="rt rt-debug plain debug kcsan plain-64k 6.1-rt"
# Debian's images: its 6.12, or another series, such as stock-7.3-rt.
stock_names='stock[-SERIES|-newest][-rt|-16k]'
stock_pattern='^stock(-([0-9]+\.[0-9]+|newest))?(-rt|-16k)?$'

# The installed perf's own directory, below PREFIX.
perf_home=lib/perf-holdfast
packager_name=${DEBFULLNAME:-Holdfast}
packager_email=${DEBEMAIL:-holdfast@invalid}

# The kernel's and perf's Makefiles must not inherit our make's variables.
unset MAKEFLAGS MAKELEVEL MFLAGS
export LC_ALL=C PYTHONDONTWRITEBYTECODE=1 PATH=$PATH:/usr/sbin:/sbin

say()
{
	printf '%s\n' "$@" >&2
}

die()
{
	say "${0##*/}: $1" "${@:2}"
	exit "${die_status:-1}"
}

# is_one_of WORD LIST
is_one_of()
{
	[[ " $2 " == *" $1 "* ]]
}

# base_of FLAVOUR
base_of()
{
	case $1 in
	6.1-*) echo 6.1 ;;
	*) echo "$main_base" ;;
	esac
}

# config_fragment NAME [ARCHITECTURE]
# Print scripts/config/NAME.config, and what the architecture and the base add to it.
config_fragment()
{
	local more

	cat "$top/scripts/config/$1.config"
	for more in "$top/scripts/config"/{"${2:-$arch}","$main_base"}/"$1.config"; do
		[[ ! -f $more ]] || cat "$more"
	done
}

# lost_options WANTED CONFIG
# Kconfig drops an option silently when its dependencies are not met.
lost_options()
{
	grep '^CONFIG_' "$1" | grep -vxFf "$2" || :
}

# logged NAME TITLE COMMAND...
# Run a long step with its output in build/log/NAME.log, and show progress.
logged()
{
	local log=$build/log/$1.log title=$2 start=$SECONDS ticker status=0

	shift 2
	mkdir -p "$build/log"
	say "  $title (log: ${log#"$top"/})"
	: >"$log"
	(
		while sleep 1 && kill -0 $$; do
			(((SECONDS - start) % 30)) || echo "    $((SECONDS - start)) s:" \
				"$(tail -n 1 "$log" | cut -c 1-70)" >&3
		done
	) 3>&2 >/dev/null 2>&1 &
	ticker=$!
	"$@" >"$log" 2>&1 </dev/null || status=$?
	kill "$ticker"
	wait "$ticker" 2>/dev/null || :
	if ((status)); then
		grep -m 10 -E '(error|Error)[: ]' "$log" >&2 || :
		say "..."
		tail -n 15 "$log" >&2
		die "$title failed. The whole log is $log."
	fi
}

# Set $cc to the compiler, behind a cache that checkouts in other places share.
use_ccache()
{
	cc=${cross}gcc
	command -v ccache >/dev/null || return 0
	export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$top CCACHE_NOHASHDIR=1
	export CCACHE_MAXSIZE=8G CCACHE_DEPEND=1
	cc="ccache $cc"
}

# Print the name of a clang that can build the BPF programs.
find_clang()
{
	local name

	for name in ${CLANG:-$(seq -f clang-%g 16 24) clang}; do
		if command -v "$name" >/dev/null &&
			(($("$name" -dumpversion | cut -d. -f1) >= 16)); then
			echo "$name"
			return
		fi
	done
	return 1
}

# kernel_arch NAME: the kernel's name for the architecture that uname or Debian calls NAME.
kernel_arch()
{
	case $1 in
	aarch64) echo arm64 ;;
	x86 | amd64) echo x86_64 ;;
	*) echo "$1" ;;
	esac
}

is_one_of "${BASE:-6.12}" "$bases" || die "no base '$BASE'. The bases are: $bases."
# The base of perf, and of every flavour but 6.1-rt, as the series for 6.1 is only a fix.
main_base=6.12 build=$trees
[[ ${BASE:-} != 7.3 ]] || main_base=$BASE build=$trees/$BASE
main_tree=$trees/linux-$main_base

# For another architecture than this machine's, $cross is the prefix of its compiler, and $root
# has Debian's programs and libraries for it. Otherwise both are empty.
host_arch=$(kernel_arch "$(uname -m)")
arch=$(kernel_arch "${ARCH:-$host_arch}")
cross='' root='' triplet=$(uname -m)-linux-gnu
[[ $arch == "$host_arch" || $arch == arm64 ]] ||
	die "ARCH=$ARCH is neither arm64 nor this machine's architecture, $host_arch."
# Of the others, only perf can be built, and nothing need be known for that.
# shellcheck source=arch/x86_64.sh
[[ ! -f $top/scripts/arch/$arch.sh ]] || . "$top/scripts/arch/$arch.sh"
image_name=${image_path:+${image_path##*/}}
if [[ ${ARCH:-} && $arch == arm64 ]]; then
	export ARCH=$arch
	build+=/$arch
else
	unset ARCH
fi
if [[ $arch != "$host_arch" ]]; then
	cross=$triplet- root=$build/root
	export CROSS_COMPILE=$cross
fi

[[ $top != *[[:space:]:,]* ]] ||
	die "Linux cannot be built under '$top', which has a space, colon or comma in it." \
		"Move the checkout to a path without one."
