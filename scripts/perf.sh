# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# How perf is configured. Source it after lib.sh.

clang=$(find_clang) || die "the BPF programs need clang 16 or later." \
	"Install it, or name it with CLANG=."
use_ccache
# The distribution's own, whose library is there wherever a package of perf is installed.
python=$(PATH=/usr/bin:$PATH command -v python3)
python_config=$python-config cross_options=()
if [[ $cross ]]; then
	"$top/scripts/make-root"
	python_config=$root/usr/bin/${cross}python3-config
	cross_options=(CXX="${cross}g++ --sysroot=$root" PKG_CONFIG=pkg-config)
	export PKG_CONFIG_SYSROOT_DIR=$root
	export PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig:$root/usr/share/pkgconfig
fi

# make_perf TREE OUT [ARGUMENT...]
make_perf()
{
	local strict

	# Warnings are errors in our files. Upstream's have some of their own, which come
	# and go with the stable release and the C library.
	mapfile -t strict < <(sed -n 's|^New-file: tools/perf/.*/\(.*\)\.c$|CFLAGS_\1.o=-Werror|p' \
		"$top"/patches/6.12/*.patch)

	# What is turned off here would otherwise depend on what the machine has.
	# Without EXTRA_CFLAGS, libbpf and the parser of kallsyms are not optimised at all.
	mkdir -p "$2"
	make -C "$1/tools/perf" -f Makefile.perf \
		-j "$jobs" O="$2" CC="$cc${root:+ --sysroot=$root}" "${cross_options[@]}" \
		CLANG="$clang" PYTHON="$python" PYTHON_CONFIG="$python_config" \
		BUILD_BPF_SKEL=1 WERROR=0 CLANG_OPTIONS="-Wall -Werror" "${strict[@]}" \
		NO_LIBPERL=1 NO_JVMTI=1 NO_LIBUNWIND=1 NO_LIBLLVM=1 NO_LIBAUDIT=1 \
		NO_LIBBABELTRACE=1 NO_BABELTRACE2=1 NO_RUST=1 \
		NO_CAPSTONE=1 NO_LIBPFM4=1 NO_LIBDEBUGINFOD=1 NO_SDT=1 \
		NO_SHELLCHECK=1 EXTRA_CFLAGS="-O2 ${EXTRA_CFLAGS:-}" "${@:3}" "$2/perf"
}
