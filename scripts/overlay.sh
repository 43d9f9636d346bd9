# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# How 7.3 shares the patches of 6.12. Sourced by series.sh.
#
# patches/7.3/series is a link to that of 6.12, and a patch that fits both bases is only in
# patches/6.12. Any other has an "overlay" of the same name in patches/7.3, with what differs:
#
#   - a changelog and New-file lines, if those do;
#   - a line "Not: PATH" for each upstream file that only the patch for 6.12 changes;
#   - all hunks for each upstream file whose hunks differ.
#
# A patch that only 7.3 has is a whole one in patches/7.3.
#
# New files are written for 7.3. Those that need it include compat-6.12.h, and the tree of 7.3 gets
# them without that line.

only_for_6_12='^#include .*compat-6[.]12[.]h'
shared=$top/patches/6.12
# The directory of overlays, if the open series has them.
overlays=

# is_only_overlay NAME: is this a patch that 7.3 has and the open base has not?
is_only_overlay()
{
	[[ ! -f $patches/$1 && -f $top/patches/7.3/$1 ]]
}

# header_of PATCH-FILE: its changelog and New-file lines.
header_of()
{
	sed -E '/^(diff --git|Not: )/,$d' "$1"
}

# overlaid NAME: print the whole patch for 7.3.
overlaid()
{
	local own=$overlays/$1 path

	header_of "$own" | grep '' || header_of "$shared/$1"
	sed -n '/^diff --git/,$p' "$own"
	paths_in "$shared/$1" | while read -r path; do
		grep -qxF -e "Not: $path" -e "diff --git a/$path b/$path" "$own" ||
			hunks_for "$path" "$shared/$1"
	done
}

# Point $patches to a scratch directory that has every patch whole.
open_overlays()
{
	local file name

	overlays=$patches patches=$scratch/patches
	mkdir "$patches"
	ln -s "$overlays"/{series,cover} "$patches"
	cp "$shared"/*.patch "$patches"
	for file in "$overlays"/*.patch; do
		name=${file##*/}
		if [[ -f $shared/$name ]]; then
			overlaid "$name" >"$patches/$name"
		elif [[ -f $file ]]; then
			grep -q '^Subject: ' "$file" ||
				die "patches/$base/$name is laid over a patch that patches/6.12 lacks." \
					"If that has been renamed or removed, do the same with this one."
			cp "$file" "$patches"
		fi
	done
}

# make_overlay OLD-TREE NAME: from the whole patch $scratch/NAME, into $scratch/overlays.
make_overlay()
{
	local whole=$scratch/$2 path

	mkdir -p "$scratch/overlays"
	[[ -f $shared/$2 ]] || { cp "$whole" "$scratch/overlays"; return; }
	{
		cmp -s <(header_of "$whole") <(header_of "$shared/$2") || header_of "$whole"
		comm -23 <(paths_in "$shared/$2" | sort) <(paths_in "$whole" | sort) | sed 's/^/Not: /'
		for path in $(paths_in "$whole"); do
			hunks_for "$path" "$shared/$2" >"$scratch/shared-hunks"
			gives_index "$1" "$scratch/shared-hunks" "$path" || hunks_for "$path" "$whole"
		done
	} >"$scratch/overlays/$2"
}

# write_overlays NAMES: those of make_overlay. NAMES are the patches that were applied before.
write_overlays()
{
	local name file

	for name in $1; do
		[[ -f $scratch/$name || ! -f $shared/$name ]] ||
			die "the commit of $name is gone, but 6.12 has that patch too; nothing was written." \
				"Reword or drop it in the tree of 6.12. To drop it from 7.3 alone, end its line" \
				"in patches/6.12/series with: # unless FILE has TEXT"
	done
	for name in $1; do
		[[ -f $scratch/$name ]] || rm "$overlays/$name"
	done
	for file in "$scratch"/overlays/*; do
		rm -f "$overlays/${file##*/}"
		[[ ! -s $file ]] || cp "$file" "$overlays"
	done
}
