# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Turns patches/BASE into git commits. Sourced by tree, refresh and export.
#
# A patch file is "Subject: ...", the changelog, a "---" line, one "New-file:"
# line per file that the patch owns, and the hunks to upstream files.
#
# Commits are built in a scratch index and with a fixed date, so the work tree
# keeps its timestamps and the same input always gives the same commit id. The
# ref $synced names the last commit on which repository and work tree agreed.

synced=refs/holdfast/synced
subset=
# Set for a tree that only has to build perf. A hunk that fails elsewhere is then left out.
perf_only=

# open_series BASE
open_series()
{
	is_one_of "$1" "$bases" || die "no base '$1'. The bases are: $bases."
	base=$1
	tree=$build/linux-$base
	patches=$top/patches/$base
	mkdir -p "$build"
	exec 9>"$build/.linux-$base.lock"
	flock 9
	scratch=$(mktemp -d "$build/.series.XXXXXX")
	trap 'rm -rf "$scratch"' EXIT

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

# A line "NAME # unless FILE has TEXT" is for a fix that some bases have already.
list_patches()
{
	local name _hash unless file _has text

	while read -r name _hash unless file _has text; do
		[[ $name && $name != \#* ]] || continue
		[[ $unless == unless ]] && in_tree grep -qF -e "$text" base -- "$file" || echo "$name"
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

# stage_new_file PATCH PATH
stage_new_file()
{
	local mode=100644 blob

	[[ -f $top/$2 ]] || die "patches/$base/$1 owns $2, which does not exist." \
		"Restore the file, or remove its New-file line."
	if [[ $2 == MAINTAINERS ]]; then
		blob=$(merged_maintainers | in_tree hash-object -w --stdin)
	else
		[[ -z $(in_index ls-files -- "$2") ]] ||
			die "patches/$base/$1 owns $2, but Linux or an earlier patch has it too."
		[[ ! -x $top/$2 ]] || mode=100755
		blob=$(in_tree hash-object -w "$top/$2")
	fi
	echo "$mode $blob	$2"
}

# apply_patch FILE: to the scratch index. Where a stable release has changed the context
# of a hunk, scripts/trim-context says how much of that may be ignored.
apply_patch()
{
	local path

	! in_index apply --cached --recount --allow-empty "$1" 2>/dev/null || return 0
	while read -r path; do
		awk -v start="diff --git a/$path b/$path" '/^diff --git/ { on = $0 == start } on' \
			"$1" >"$scratch/hunks"
		! in_index apply --cached --recount "$scratch/hunks" 2>/dev/null || continue
		"$top/scripts/trim-context" <(in_index show ":$path" 2>/dev/null) <"$scratch/hunks" |
			in_index apply --cached --recount --unidiff-zero && continue
		[[ $perf_only && ! $path =~ ^tools/(perf|lib|include|build)/ ]] || return
		say "  Left out of ${1##*/}: its hunks for $path, which perf does not need."
	done < <(sed -n 's|^diff --git a/.* b/||p' "$1")
}

# Print the id of the last commit of the series as the repository has it, or of those
# of its patches that $subset names.
commit_series()
{
	local head name file path

	shopt -s inherit_errexit
	head=$(in_tree rev-parse base)
	in_index read-tree base
	for name in ${subset:-$(list_patches)}; do
		file=$patches/$name
		[[ -f $file ]] || die "patches/$base/series lists $name, which does not exist."
		if ! apply_patch "$file"; then
			die "patches/$base/$name does not apply to $(in_tree log -1 --format=%s base)." \
				"The hunk that git names above expects lines that this Linux does not have." \
				"See what it has with: git -C ${tree#"$top"/} show base:FILE" \
				"Then mend that hunk in the patch file, and run make again. Only its text" \
				"matters: the numbers on its @@ line may be wrong."
		fi
		while read -r path; do
			stage_new_file "$name" "$path"
		done < <(sed -n 's/^New-file: //p' "$file") >"$scratch/staged"
		in_index update-index --add --index-info <"$scratch/staged"
		head=$(sed -e '1s/^Subject: //' -e '/^---$/,$d' "$file" |
			in_tree commit-tree -p "$head" "$(in_index write-tree)")
	done
	echo "$head"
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
