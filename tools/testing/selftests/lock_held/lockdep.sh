#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: [POINTS=N] lockdep.sh [hooks]
# Compare the filter's answers with lockdep's own list, lock by lock, at N sample points.

. "$(dirname "$0")/lib.sh"

points=${POINTS:-1000000}
oracle=/sys/kernel/debug/lockdep_oracle
if [[ ! -f $modules/lockdep_oracle.ko ]] || ! command -v stress-ng >/dev/null; then
	ktap_skip_all "needs lockdep, stress-ng and $modules/lockdep_oracle.ko"
	exit "$KSFT_SKIP"
fi
insmod "$modules/lockdep_oracle.ko" || exit
load_module

# The terms are numbered as they come. The filter drops every sample.
owned=(cgroup_mutex:mutex uts_sem:rwsem test_rt_mutex:rt-mutex)
! is_rt || owned+=(css_set_lock:spinlock tasklist_lock:rwlock)
filter='lock_held(rcu), lock_held(rcu-trace)'
printf '%s\n' 'rcu 0' 'trace 1' >orders
uses_tracker || echo hooks >>orders
for i in "${!owned[@]}"; do
	filter+=", lock_held(${owned[i]%:*}:W)"
	awk -v name="${owned[i]%:*}" -v bit=$((i + 2)) -v kind="${owned[i]#*:}" \
		'$3 == name { print "term", bit, $1, kind }' /proc/kallsyms >>orders
done
filter+=', lock_held(any), lock_held(srcu), !lock_held(any)'

torture()
{
	local options=(torture_type="$1" nwriters_stress=2 nreaders_stress=2 verbose=0 stutter=0
		shuffle_interval=0 long_hold=0 rt_boost=0)

	if [[ ${SELFTEST_KERNEL:-} ]]; then
		insmod "$SELFTEST_KERNEL/kernel/locking/locktorture.ko" "${options[@]}"
	else
		modprobe locktorture "${options[@]}"
	fi && sleep 0.3 && rmmod locktorture
}

# One round of every load, and then more until there are enough points.
load()
{
	local order type

	while read -r order; do
		echo "$order" >$oracle || return
	done <orders
	"$programs/lock_held/pass_map" lock_sample >$oracle || return
	echo "start $stride" >$oracle || return
	while (($(awk '$1 == "points" { print $2 }' $oracle) < points)); do
		(echo churn >$control/run) || return
		"$workload" 0.1 hostname cgroup mounts wait map-together || return
		perf bench sched messaging -g 1 -l 1 -t >/dev/null || return
		stress-ng -q -t 2 --fork 1 --mmap 1 --mmap-bytes 1M --pipe 1 --dentry 1 --kill 1 \
			--epoll 1 || return
		for type in {mutex,rwsem,rtmutex,spin,rw,percpu_rwsem}_lock; do
			torture "$type" || return
		done
	done
	echo stop >$oracle
}

# A short run takes its points further apart, so that it still sees a whole round.
stride=$((points < 1000000 ? 23 : 2))
[[ -z ${SELFTEST_KERNEL:-} ]] || insmod "$SELFTEST_KERNEL/kernel/torture.ko"
export -f torture load
export control oracle programs workload points stride
"${record[@]}" -a -e lockdep_oracle:point --filter "$filter" -- bash -c load 2>record.err
echo stop >$oracle
cat $oracle >tally
sed 's/^/# /' tally record.err
rmmod lockdep_oracle torture

# within ROWS MISSED FALSE: those rows have many holds, and at most these percentages wrong.
within()
{
	awk -v rows="^($1) " -v missed="$2" -v wrong="$3" '{ row = $1 " " $2 " " $3 " " }
		row ~ rows { a += $4; m += $6; f += $8 }
		END {
			printf "%d agreed, %.4f%% missed, %.4f%% false\n", a,
				100 * m / (a + m + !a), 100 * f / (a + f + !a)
			exit a < 20 || 100 * m > missed * (a + m) || 100 * f > wrong * (a + f)
		}' tally
}

enough()
{
	has tally '^lockdep on' && (($(awk '$1 == "points" { print $2 }' tally) >= points))
}

# What was missed must not be far beyond the closing report, which may have nothing to say.
honest()
{
	local estimate

	estimate=$(grep -oP 'About \K[0-9.]+(?=% of the holds)' record.err)
	echo "estimated ${estimate:-0}% missed"
	within "list ($exact)" "$(awk -v e="${estimate:-0}" 'BEGIN { print 3 * e + 0.01 }')" 100
}

# The oracle counts for itself the points that the filter did not see.
drops_are_counted()
{
	local reported

	reported=$(grep -oP 'the kernel dropped \K[0-9]+' record.err)
	has tally "^except +${reported:-0} in a BPF program"
}

kinds=('mutex W' 'rt-mutex W' 'rwsem W' 'rwsem R' 'raw-spinlock W' 'rwlock W' 'rwlock R' 'srcu R')
! is_rt || kinds+=('spinlock W')
! uses_tracker || kinds+=('percpu-rwsem R' 'percpu-rwsem W')
! sees_vma_locks || kinds+=('vma R')
on_entry='^$'
! grep -q 'readers were recorded on entry' record.err || on_entry='rwsem R'
[[ $on_entry == '^$' ]] || ! is_rt || on_entry+='|rwlock R'
exact=$(printf '%s\n' "${kinds[@]}" | grep -vE "$on_entry" | paste -sd'|')

check "$points points, with lockdep working throughout" enough
check "owner fields" within 'owner [^ ]+ W' 0 0
check "RCU's nesting counts" within 'nesting [^ ]+ R' 0 0
for kind in "${kinds[@]}"; do
	if uses_tracker; then
		check "the tracker: $kind" within "list $kind" 0 0
	elif [[ $kind =~ $on_entry ]]; then
		check "hooks: $kind, listed on entry" within "list $kind" 1 1
	else
		check "hooks: $kind" within "list $kind" 0.1 0.01
	fi
done
check "samples that the kernel drops are counted" drops_are_counted
uses_tracker || check "the closing report's estimate" honest
finish
