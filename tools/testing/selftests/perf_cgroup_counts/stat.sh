#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf stat --shared-counters and --all-cgroups, against --for-each-cgroup.

. "$(dirname "$0")/../kselftest/perf_helpers.sh"

example=$programs/perf_cgroup_counts/example
top=/sys/fs/cgroup/st
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p $top/{a/1,b,idle} || exit

# "sh in CGROUP" runs a short job there, on CPU 0.
cat >in <<END
exec taskset -c 0 sh -c 'echo \$\$ >"$top/\$0/cgroup.procs" && exec sleep 0.01' "\$1"
END
echo 'sh in a && sh in a/1 && sh in a/1 && sh in b' >job
list=st,st/a,st/a/1,st/b

# refused MESSAGE OPTION...
refused()
{
	! perf stat -e page-faults "${@:2}" -- touch ran 2>out ||
		fail "it was accepted" out || return
	[[ ! -e ran ]] && has out "$1"
}

# same_counts EVENTS OPTION...: one run, counted both ways at once.
same_counts()
{
	local stat=(perf stat -a -x ';' -e "$1" --for-each-cgroup "$list" "${@:2}")

	"${stat[@]}" -o old -- "${stat[@]}" -o new --shared-counters -- sh job || return
	# Times are taken at other instants. What was idle used to be "not counted".
	sed -i -E -e '/^(#|$)/d' -e 's/<not counted>/0/' -e 's/(;st[^;]*);.*/\1/' old new
	has new '(^|;)[1-9][0-9]+;;page-faults[^;]*;st/a/1$' && diff old new
}

# same_layout OPTION...: the same words and punctuation, whatever the numbers.
same_layout()
{
	local file how=()

	for file in old new; do
		perf stat -C 0 --for-each-cgroup st/a,st/b "${how[@]}" -o $file "$@" -- sh job ||
			return
		sed -i -E -e '/^#.*started/d' -e 's/[0-9][0-9.]*/N/g' -e 's|[KMG]?/sec|/sec|g' \
			-e 's/ +/ /g' -e 's/\( ?\+- N% ?\)//' -e 's/ +$//' $file
		how=(--shared-counters)
	done
	has new 'st/b' && diff old new
}

# The intervals add up to what --for-each-cgroup counts for the whole run.
durations()
{
	perf stat -a --all-cgroups --cgroup-depth 0 -x, -I 200 --interval-count 7 \
		-e faults,duration_time 2>&1 | tee /dev/stderr |
		awk -F, '$4 == "duration_time" { right += $2 + 0 > 0 } END { exit right != 7 }'
}

intervals_add_up()
{
	local stat=(perf stat -a -x ';' -e page-faults --for-each-cgroup st/a)

	"${stat[@]}" -o old -- "${stat[@]}" -o new --shared-counters -I 100 -- \
		sh -c 'sh job; sleep 1' || return
	(($(grep -c page-faults new) > 1)) &&
		has old "^$(awk -F';' '/page-faults/ { sum += $2 } END { print sum }' new);"
}

# A cgroup that comes and goes between two reads has a name, and its parent keeps its count.
short_lived()
{
	local stat=(perf stat -a -x ';' -e page-faults)

	"${stat[@]}" -o old --for-each-cgroup st/b -- "${stat[@]}" -o new --all-cgroups -- \
		sh -c "mkdir -p $top/b/x/y && sh in b/x/y && rmdir $top/b/x/y $top/b/x" || return
	count=$(grep -o '^[1-9][0-9]*' old)
	has new "^$count;;page-faults;st/b/x/y;" && has new "^$count;;page-faults;st/b;" &&
		has new '^0;;page-faults;st/idle;'
}

comes_and_goes()
{
	# Wait for $1 more intervals, however long they take.
	cat >intervals <<-'END'
		enough=$(($(grep -c ';/;' new) + $1))
		until [ "$(grep -c ';/;' new)" -ge $enough ]; do sleep 0.1; done
	END
	timeout 300 perf stat -a -x ';' -e page-faults --all-cgroups -I 200 -o new -- sh -ec "
		sh intervals 2; mkdir $top/x; sh in x; sh intervals 2; rmdir $top/x
		sleep 2; sh intervals 6" || return
	awk -F';' '$5 == "/" { printf "." } $5 == "st/x" { printf $2 ? "N" : "0" }' new >seen
	has seen '^\.{2,}[.0]*N[.0N]*\.{4,}$'
}

# Vendor metrics need a real PMU. So pose as a Skylake whose SMI count is the TSC.
vendor_metric()
{
	local aliases=/sys/bus/event_source/devices/msr/events status=0
	local -x PERF_CPUID=GenuineIntel-6-55-4

	mkdir -p events && cp $aliases/tsc events/smi && mount --bind events $aliases || return
	same_layout -x , -M smi_num && has new 'st/b.*smi_num' &&
		perf stat -a -x , -M smi_num --all-cgroups --metric-only --per-socket -o new -- \
			sh job &&
		has new '^socket,(cpus|ctrs),cgroup,[^,]*smi_num,$' &&
		has new '^S0,[0-9]+,st/a/1,[1-9]' && has new '^S0,[0-9]+,st/idle,0' &&
		perf stat -a -x , -M smi_num --all-cgroups -I 200 -o new -- \
			sh -c "mkdir $top/x; sh in x; sleep 0.5; rmdir $top/x; sleep 1" &&
		# This metric is the count itself, so each must be its own cgroup's.
		awk -F, '/smi_num/ { wrong += $2 != $(NF - 1) + 0; x += $5 == "st/x" && $2 > 0 }
			 END { exit wrong || !x }' new || status=1
	((status == 0)) || head -n 12 new
	umount $aliases
	return $status
}

odd_names()
{
	local name=$'a,b;"c"\\d\\101\té\xff' status=0

	mkdir "$top/$name" || return
	perf stat -a -j -e page-faults --all-cgroups -o json -- true &&
		perf stat -a -x , -e page-faults --all-cgroups -o csv -- true || status=1
	rmdir "$top/$name"
	((status == 0)) && python3 - <<'END'
import csv, json, re
rows = [json.loads(line) for line in open('json', encoding='utf-8') if line.startswith('{')]
assert 'st/a,b;"c"\\d\\101\té\xff' in [row['cgroup'] for row in rows], rows
rows = [row for row in csv.reader(open('csv', encoding='utf-8')) if len(row) > 1]
assert len(set(map(len, rows))) == 1, rows
names = [re.sub(r'\\([0-7]{3})', lambda m: chr(int(m[1], 8)), row[3]) for row in rows]
assert 'st/a,b;"c"\\d\\101\té\xff' in names, names
END
}

# perf_descriptors LIST. Not its pipe to the workload, which it may have yet to close.
perf_descriptors()
{
	# shellcheck disable=SC2016
	perf stat -a -e page-faults,cs --shared-counters --for-each-cgroup "$1" -o new -- \
		sh -c 'ls -l /proc/$PPID/fd | grep -- "->" | grep -vc pipe:'
}

few_descriptors()
{
	local one many

	mkdir $top/idle/{1..200} || return
	one=$(perf_descriptors st/a) && many=$(perf_descriptors 'st/idle/.*')
	rmdir $top/idle/{1..200}
	echo "$one descriptors for one cgroup, and $many for 200"
	[[ $one && $one == "$many" && $(grep -c ' 0 .*st/idle/' new) == 400 ]]
}

manuals_example()
{
	perf stat -a -x ';' -e page-faults --for-each-cgroup st/a -o old -- \
		"$example" 'sh job' >new &&
		has new "^cgroup $(stat -c %i $top/a): [0-9]+ own, $(grep -o '^[0-9]*' old) with"
}

bpf_counters_load()
{
	perf stat -a -x ';' -e page-faults --bpf-counters --for-each-cgroup st/a -o new -- sh job &&
		has new '^[1-9][0-9]*;;page-faults;st/a;'
}

if ! "$example" true >/dev/null 2>&1; then
	check "--shared-counters names what is missing" refused \
		CONFIG_PERF_CGROUP_COUNTS -a --shared-counters --for-each-cgroup st
	check "--all-cgroups names the alternatives" refused \
		'Use --for-each-cgroup LIST, alone or with --bpf-counters' -a --all-cgroups
else
	check "the same counts" same_counts page-faults,minor-faults
	check "the same counts in a group, with -A" same_counts '{page-faults,minor-faults}' -A
	check "the same layout, with metrics" same_layout -e cpu-clock,page-faults,cycles
	check "the same layout with -j" same_layout -j -e '{cpu-clock,page-faults},duration_time'
	check "the same layout with -r" same_layout -r 2 -x , -e cpu-clock,page-faults
	check "the same layout with --per-socket" same_layout --per-socket -e cpu-clock,page-faults
	check "the same layout with --metric-only" same_layout --metric-only \
		-e cpu-clock,page-faults
	if [[ -e /sys/bus/event_source/devices/msr/events/tsc ]]; then
		check "a metric from the vendor tables" vendor_metric
	else
		ktap_test_skip "a metric from the vendor tables needs the msr PMU"
	fi
	check "-I adds up" intervals_add_up
	check "-I gives a tool event in each interval" durations
	check "a short-lived cgroup, and an idle one" short_lived
	check "-I follows a cgroup as it comes and goes" comes_and_goes
	check "odd names cannot break CSV or JSON" odd_names
	check "descriptors do not grow with cgroups" few_descriptors
	check "the manual's example" manuals_example
	check "--bpf-counters loads" bpf_counters_load
	check "no list" refused 'needs --for-each-cgroup' -a --shared-counters
	check "no such cgroup" refused 'no cgroup matched' -a --shared-counters \
		--for-each-cgroup st/no
	check "no CPUs" refused 'needs -a or -C' --all-cgroups
fi
rmdir $top/{a/1,a,b,idle} $top
finish
