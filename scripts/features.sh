# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The features of a series. Source it after series.sh.
#
# In patches/BASE/series a feature starts at "# [NAME] needs NAME...". The comment
# below that is its subject, and any more are its description.

declare -A needs_of=() text_of=() patches_of=()
features=()

read_features()
{
	local line name='' need applied start='^#\s*\[([^]]*)\]\s*(needs\s+)?(.*)'

	applied=$(list_patches | xargs)
	while read -r line; do
		if [[ $line =~ $start ]]; then
			name=${BASH_REMATCH[1]}
			needs_of[${name:-?}]=${BASH_REMATCH[3]//[,[:space:]]/ }
			[[ $name =~ ^[a-z0-9-]+$ ]] && ! is_one_of "$name" "${features[*]}" ||
				die "patches/$base/series: '$name' cannot name a feature." \
					"Choose a new name of small letters, digits and hyphens."
			for need in ${needs_of[$name]}; do
				is_one_of "$need" "${features[*]}" ||
					die "patches/$base/series: $name needs '$need', which is not above it." \
						"Those above are: ${features[*]}"
			done
			features+=("$name")
			text_of[$name]='' patches_of[$name]=''
		elif [[ $name && $line == \#* ]]; then
			line=${line#\#}
			[[ ${patches_of[$name]} ]] || text_of[$name]+=${line# }$'\n'
		elif [[ $name && $line ]] && is_one_of "${line%%[[:space:]]*}" "$applied"; then
			patches_of[$name]+="${line%%[[:space:]]*} "
		fi
	done < <(series_lines)
	# A feature of which this base needs no patch is needed by none.
	for name in "${features[@]}"; do
		needs_of[$name]=$(for need in ${needs_of[$name]}; do
			[[ -z ${patches_of[$need]} ]] || echo "$need"
		done | xargs)
	done
}

# with_needs FEATURE...: print those and all that they need, in the order of the series.
with_needs()
{
	local wanted=$* name i

	for name; do
		is_one_of "$name" "${features[*]}" || die "Linux $base has no feature '$name'." \
			"Its features are: ${features[*]}"
	done
	for ((i = ${#features[@]} - 1; i >= 0; i--)); do
		! is_one_of "${features[i]}" "$wanted" || wanted+=" ${needs_of[${features[i]}]}"
	done
	for name in "${features[@]}"; do
		! is_one_of "$name" "$wanted" || echo "$name"
	done
}

# patches_for FEATURE...
patches_for()
{
	local name

	for name; do
		echo "${patches_of[$name]}"
	done | xargs
}
