# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Turns patches/BASE into git commits. Sourced by tree, refresh and export.
#
# A patch file is "Subject: ...", the changelog, a "---" line, one "New-file:"
# line per file that the patch owns, and the hunks to upstream files. A line
# "Adds: PATH PATTERN" in the changelog gives the patch a part of a new file that
# an earlier patch owns; scripts/leave-out takes that part out of earlier commits.
#
# 7.3 shares the patches of 6.12, and keeps only what differs: see overlay.sh.
#
# Commits are built in a scratch index and with a fixed date, so the work tree
# keeps its timestamps and the same input always gives the same commit id. The
# ref $synced names the last commit on which repository and work tree agreed.

. "$top/scripts/overlay.sh"

synced=refs/holdfast/synced
subset=
# Set for a tree that only has to build perf. A hunk that fails elsewhere is then left out.
perf_only=

# open_series BASE
open_series()
{
	is_one_of "$1" "$bases" || die "no base '$1'. The bases are: $bases."
	base=$1
	tree=$trees/linux-$base
	patches=$top/patches/$base
	mkdir -p "$trees"
	exec 9>"$trees/.linux-$base.lock"
	flock 9
	scratch=$(mktemp -d "$trees/.series.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT
	[[ $base != 7.3 ]] || open_overlays

	export GIT_AUTHOR_NAME=Holdfast GIT_AUTHOR_EMAIL=holdfast@invalid
	export GIT_COMMITTER_NAME=Holdfast GIT_COMMITTER_EMAIL=holdfast@invalid
	export GIT_AUTHOR_DATE="@1 +0000" GIT_COMMITTER_DATE="@1 +0000"
	# A user's diff and apply settings must not change the patches.
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
}

in_tree()
{
	git -C "$tree" "$@"
}

in_index()
{
	GIT_INDEX_FILE=$scratch/index git -C "$tree" "$@"
}

# Whatever an editor did to the ends of the lines, or put before the first.
series_lines()
{
	printf '%s\n' "$(<"$patches/series")" |
		sed -e '1s/^\xef\xbb\xbf//' -e 's/[[:space:]]*$//' | tr '\r' '\n'
}

# A line "NAME # unless FILE has TEXT" is for a fix that some bases have already. With "if" for
# "unless", it is for a fault that only some have.
list_patches()
{
	local name _hash when file _has text

	while read -r name _hash when file _has text; do
		[[ $name && $name != \#* ]] && ! is_only_overlay "$name" || continue
		case $when in
		unless) ! in_tree grep -qF -e "$text" base -- "$file" || continue ;;
		if) in_tree grep -qF -e "$text" base -- "$file" || continue ;;
		esac
		echo "$name"
	done < <(series_lines)
}

# The base's MAINTAINERS, with our entry in its sorted place.
merged_maintainers()
{
	in_tree show base:MAINTAINERS | awk -v file="$top/MAINTAINERS" '
		BEGIN { getline title <file }
		/^Maintainers List/ { listing = 1 }
		listing && !done && last == "" && /^[A-Z][A-Z]/ && $0 > title {
			print title
			while ((getline line <file) > 0)
				print line
			print ""
			done = 1
		}
		{ print; last = $0 }'
}

# stage_new_file PATCH PATH: without the parts that the patches in $later add to it.
stage_new_file()
{
	local mode=100644 blob parts=

	[[ -f $top/$2 ]] || die "patches/$base/$1 names $2, which does not exist." \
		"Restore the file, or remove that line."
	[[ ! -x $top/$2 ]] || mode=100755
	[[ $later != *":Adds: $2 "* ]] || parts=$(sed -n "s|^[^ ]*:Adds: $2 ||p" <<<"$later")
	[[ -z $overlays ]] || ! grep -qE "$only_for_6_12" "$top/$2" || parts+=$'\n'$only_for_6_12
	if [[ $2 == MAINTAINERS ]]; then
		blob=$(merged_maintainers | in_tree hash-object -w --stdin)
	elif [[ $parts ]]; then
		blob=$("$top/scripts/leave-out" "$top/$2" <<<"$parts" |
			in_tree hash-object -w --stdin) ||
			die "mend the Adds line in patches/$base that has this pattern."
	else
		blob=$(in_tree hash-object -w "$top/$2")
	fi
	echo "$mode $blob	$2"
}

# stage_new_files PATCH: those that it owns, and those that it adds to.
stage_new_files()
{
	local owned added path

	mapfile -t owned < <(sed -n 's/^New-file: //p' "$patches/$1")
	mapfile -t added < <(awk '$1 == "Adds:" && !seen[$2]++ { print $2 }' "$patches/$1")
	if ((${#owned[@]})) && path=$(in_index ls-files -- "${owned[@]}" | grep -vx MAINTAINERS); then
		die "patches/$base/$1 owns $path, but Linux or an earlier patch has it too."
	fi
	for path in "${added[@]}"; do
		is_one_of "$path" "$new_so_far" ||
			die "patches/$base/$1 adds to $path, which no earlier patch owns."
	done
	new_so_far+=" ${owned[*]}"
	for path in "${owned[@]}" "${added[@]}"; do
		stage_new_file "$1" "$path"
	done
}

# hunks_for PATH PATCH-FILE
hunks_for()
{
	awk -v start="diff --git a/$1 b/$1" '/^diff --git/ { on = $0 == start } on' "$2"
}

# paths_in PATCH-FILE: the upstream files that it has hunks for.
paths_in()
{
	sed -n 's|^diff --git a/.* b/||p' "$1"
}

# apply_patch FILE: to the scratch index. Where a stable release has changed the context
# of a hunk, scripts/trim-context says how much of that may be ignored.
apply_patch()
{
	local path

	! in_index apply --cached --recount --allow-empty "$1" 2>/dev/null || return 0
	while read -r path; do
		hunks_for "$path" "$1" >"$scratch/hunks"
		! in_index apply --cached --recount "$scratch/hunks" 2>/dev/null || continue
		"$top/scripts/trim-context" <(in_index show ":$path" 2>/dev/null) <"$scratch/hunks" |
			in_index apply --cached --recount --unidiff-zero && continue
		[[ $perf_only && ! $path =~ ^tools/(perf|lib|include|build)/ ]] || return
		say "  Left out of ${1##*/}: its hunks for $path, which perf does not need."
	done < <(paths_in "$1")
}

# gives_index OLD-TREE PATCH-FILE [PATH]
# Does the patch make of that tree what the scratch index has, at PATH or everywhere?
gives_index()
{
	local after status=0

	after=$(in_index write-tree)
	in_index read-tree "$1"
	apply_patch "$2" 2>/dev/null && in_index diff --cached --quiet "$after" -- "${@:3}" || status=1
	in_index read-tree "$after"
	return $status
}

# print_commit PATCH-FILE OLD-TREE: the scratch index as a commit, for git fast-import.
print_commit()
{
	printf '%s\n' "commit $newest" "committer Holdfast <holdfast@invalid> 1 +0000" "data <<---"
	sed -e '1s/^Subject: //' -e '/^---$/,$d' "$1"
	echo ---
	in_index diff-index --cached "$2" | awk '{ print ($5 == "D" ? "D" : "M " $2 " " $4), $6 }'
}

# Print the id of the last commit of the series as the repository has it, or of those
# of its patches that $subset names.
commit_series()
{
	local newest=refs/holdfast/newest before name file later new_so_far=

	shopt -s inherit_errexit
	later=$(grep -sH '^Adds: ' "$patches"/*.patch) || :
	# The index gets only the files that the patches name, as all of Linux is slow to write.
	in_index read-tree --empty
	{ grep -shE '^(New-file: |diff --git )' "$patches"/*.patch || :; } | sed -E 's|.* (b/)?||' |
		xargs -r git -C "$tree" ls-tree base -- | in_index update-index --index-info
	printf 'reset %s\nfrom base^0\n' "$newest" >"$scratch/commits"
	for name in ${subset:-$(list_patches)}; do
		file=$patches/$name
		before=$(in_index write-tree)
		[[ -f $file ]] || die "patches/$base/series lists $name, which does not exist."
		if ! apply_patch "$file"; then
			die "patches/$base/$name does not apply to $(in_tree log -1 --format=%s base)." \
				"The hunk that git names above expects lines that this Linux does not have." \
				"See what it has with: git -C ${tree#"$top"/} show base:FILE" \
				"Then mend that hunk in the patch file, and run make again. Only its text" \
				"matters: the numbers on its @@ line may be wrong."
		fi
		later=$(grep -vF "$file:" <<<"$later") || :
		stage_new_files "$name" >"$scratch/staged"
		in_index update-index --add --index-info <"$scratch/staged"
		print_commit "$file" "$before" >>"$scratch/commits"
	done
	in_tree -c fastimport.unpackLimit=9999 fast-import --quiet --force <"$scratch/commits"
	in_tree rev-parse "$newest"
}

# Bring the repository's changes into the work tree. Edits made there stay.
sync_tree()
{
	local want last

	want=$(commit_series)
	last=$(in_tree rev-parse "$synced")
	[[ $want != "$last" ]] || return 0

	[[ $(in_tree rev-parse HEAD) == "$last" ]] &&
		in_tree checkout -q --no-overwrite-ignore -B holdfast "$want" ||
		die "both the repository and ${tree#"$top"/} have changed; neither was touched." \
			"To keep both: git stash -u; make refresh; git add -A; git stash pop" \
			"To drop the work tree's edits: git -C $tree reset --hard $synced"
	in_tree update-ref "$synced" "$want"
}
