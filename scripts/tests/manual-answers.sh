# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034
# What the manual's examples must give, for scripts/tests/manual. An example is $command,
# the page shows $shown for it, and it printed the file $out. One that has no row here
# must only succeed.
#
# Shares and times differ from run to run. So a row asks for what is exact, for what no
# sample may show, or for what a workload does for a good part of its time.

# fail MESSAGE [FILE]
fail()
{
	echo "$1"
	(($# == 1)) || head -n 40 "$2"
	return 1
}

# has PATTERN [FILE]
has()
{
	grep -qE -- "$1" "${2:-$out}" || fail "expected /$1/ in:" "${2:-$out}"
}

# only PATTERN [FILE]: every line matches, if there is any.
only()
{
	! grep -vE -- "$1" "${2:-$out}" >"$scratch/others" || fail "not /$1/:" "$scratch/others"
}

# shows PATTERN...: both the page and the command have each.
shows()
{
	local pattern

	compared=1
	for pattern; do
		grep -qE -- "$pattern" <<<"$shown" || fail "the page does not show /$pattern/."
		has "$pattern"
	done
}

# samples FIELDS [OPTION...]: put the recording in place of the command's output.
samples()
{
	perf script -i perf.data -F "$@" >"$out" 2>"$scratch/err" || fail "perf script:" "$scratch/err"
}

# Print why the example cannot run here, or fail.
cannot_run()
{
	case $command in
	'perf mem record'*) echo "loads and stores need a hardware PMU" ;;
	*' ./backup')
		grep -q ' throttle_cfs_rq_work$' /proc/kallsyms &&
			echo "this kernel does not throttle a task that holds a lock"
		;;
	*) false ;;
	esac
}

# count_of CGROUP
count_of()
{
	awk -v name="$1" '$2 == "page-faults" && $3 == name { print $1 }' "$out"
}

# Faults are not sampled but all recorded, so each step of the tuning must save some.
heap_row()
{
	local faults

	if [[ -e faults ]]; then
		shows '^ *[0-9]+ +[0-9.]+% +[1-9][0-9.]*% .* awk .*\[heap\]$'
	else
		shows 'Samples +Huge +Contiguous +Small +No size +Pid +Command +Mapping' \
			'^ *[0-9]+ +0.[0-9]% +0.0% +(99|100).[0-9]% .* awk .*\[heap\]$'
	fi
	faults=$(awk '/^ .*\[heap\]$/ { n += $1 } END { print n }' "$out")
	[[ ! -e faults ]] || ((faults < $(<faults))) || fail "$faults faults, after $(<faults)."
	echo "$faults" >faults
}

answer()
{
	case $command in
	'perf lock contention'*)
		shows 'contended +total wait +max wait +avg wait +address +symbol'
		;;
	'perf lock blame'*backup)
		shows 'on mmap_lock \(rwsem, to write\) of db-writer [0-9]+$' \
			'^ *waiter +db-writer [0-9]+ +/ +vm_mmap_pgoff' '^ *holder +backup [0-9]+ +/backup, a reader' '^ *throttled by its cgroup [0-9]+%'
		;;
	./logger* | ./control-loop* | ./backup*) shows '^the (slowest|longest) [a-z]+ took [0-9]+ ms$' ;;
	'perf lock blame'*logger)
		shows 'on inode.i_rwsem \(rwsem, to write\) of app.log$' '^ *waiter +server ' \
			'^ *holder +dumper ' '^ *running [0-9]+%'
		;;
	'perf lock blame'*control-loop)
		shows 'on mmap_lock .* of control [0-9]+$' '^ *holder +monitor .* a reader' \
			'priority inversion: the CPU went to filter '
		;;
	'pkill -KILL'*) shows '[0-9] D +worker$' ;;
	'perf lock snapshot')
		shows '^relay [0-9]+ +/, asleep$' '^ *holds pipe_inode_info.mutex ' '^ *waiter +worker '
		;;
	*'; perf lock snapshot') shows '^None of the [0-9]+ tasks is blocked' ;;
	'time bash containers') shows '^sys' ;;
	'perf lock hold'*backup) shows '[0-9]  /backup$' '% +holding +mmap_lock +rwsem:R$' ;;
	'perf lock hold'*--timeline*) has '"name":"holds cgroup_mutex"' holds.json ;;
	'perf lock blame'*--timeline*) jq -e .traceEvents stalls.json >/dev/null ;;
	'perf lock hold -i perf.data --folded'*) has '^cgroup_mutex;.*;cgroup_mkdir;.* [0-9]+$' stacks ;;
	'perf lock hold'*'-L '*inode.i_rwsem*) has ' rwsem:W +inode.i_rwsem' ;;
	*flamegraph.py*) has '"n": "cgroup_mkdir"' stacks.json ;;
	*'report gecko'*) has '"cgroup_mkdir ' profile.json ;;
	*kernfs_rwsem*)
		samples ip,sym
		has ' kernfs_(add_one|activate|remove)'
		;;
	'perf lock snapshot'*)
		shows '^rtnl-h [0-9]+ +/, asleep$' '^ *holds rtnl_mutex \(mutex\)$' '^ *waiter +rtnl-w' \
			'^1 of [0-9]+ tasks is blocked'
		;;
	'perf lock hold'*--histogram*containers)
		shows 'held +on CPU +off CPU +count +mean +max' ' mutex +cgroup_mutex$' ' median; 90% up to ' \
			' held by +[a-z]' ' to +[0-9.]+ [mu]s +[0-9]+ #+$'
		;;
	'perf lock hold'*containers)
		shows 'held +on CPU +off CPU +awaited +switched +type +lock' 's .* mutex +cgroup_mutex$' \
			'%  running +[a-z_]'
		;;
	'perf lock hold'*' -x, '*)
		grep -E '(,.*){31}' "$out" | tail -n +2 >rows
		only '^mmap_lock,|,dentry.d_lock,' rows
		;;
	'perf lock hold'*' -j') only '^\{"lock":\{"name":"cgroup_mutex",.*"count":[0-9]{3,},' && has . ;;
	'perf lock hold'*' -t '*) has '[0-9]  mkdir [0-9]+  /system.slice/cron.service' ;;
	'perf lock hold'*--lock-cgroup*) has '[0-9]  /system.slice/cron.service$' ;;
	'perf lock hold'*' -l '*) has ' mutex +cgroup_mutex  0xffff[0-9a-f]+$' ;;
	'perf lock hold'*) has 's .* mutex +cgroup_mutex$' ;;
	*lock_held_for*)
		samples ip,sym
		! grep ' filename_create$' "$out" || fail "a sample is from outside the lock."
		;;
	*'lock_held(cgroup_mutex)'*)
		# A cgroup is made under the mutex, and its path is looked up before.
		samples ip,sym
		has ' cgroup_mkdir$'
		! grep ' filename_create$' "$out" || fail "a sample is from outside the lock."
		[[ -z $shown ]] || shows ' cgroup_mkdir$' ' cgroup_apply_control_enable$'
		;;
	'perf report'*'--sort comm') shows '% +mkdir' '% +rmdir' ;;
	'perf report'*'-S __text_poke')
		# Whether a sample lands in the patching is luck, so only its absence is certain.
		shows '^# symbol: __text_poke'
		[[ ! -d /sys/fs/cgroup/keep ]] || ! grep mem_cgroup_css_alloc "$out" ||
			fail "a memory cgroup still patches the kernel."
		;;
	'perf report --sort held_lock'*) has cgroup_mutex ;;
	'perf script -F +lock_names') has 'cgroup_mutex:mutex="0xffff' ;;
	flamegraph.pl*) has '^cgroup_mutex;.*;cgroup_mkdir;.* [0-9]+$' hold.svg ;;
	'perf top'*) has PerfTop ;;
	*kmem:mm_page_alloc*)
		samples trace,ip,sym
		has ' handle_mm_fault$'
		;;
	*'prev_state & 2'*)
		samples trace -G
		only '(prev_state=|\] )D'
		;;
	*'d_foliosz > 4096 && d_pgsz == 4096'*)
		samples data_page_size,data_folio_size
		only '^ *4K +(8|[0-9]{2,})K *$|^ *4K +[0-9]+M *$'
		;;
	'perf report --page-sizes | sed'*)
		shows 'Faults +Brought in +Base pages +Faults saved' ' 64K folios, anonymous' \
			'K +[0-9]+  pid .* awk .*\[heap\]$'
		;;
	'perf diff'*base-pages.data*) shows '% +[0-9]{4} .* anon +4K' ' [0-9]+ +anon +64K' ;;
	'perf report --page-sizes')
		if [[ $shown ]]; then heap_row; else has ' server .*\[stack\]$'; fi
		;;
	'perf stat'*--prometheus*) has '^perf_cgroup_losses_total' perf.prom ;;
	grep*perf.prom)
		shows '^ *perf_cgroup_events_total.cgroup="/jobs/busy",event="page-faults",.* [1-9]' \
			'_time_enabled_seconds_total' '_time_running_seconds_total'
		;;
	'perf stat'*--cgroup-top*) has '[1-9][0-9.]* msec task-clock +system.slice/cron.service' ;;
	'perf stat'*jobs/busy*)
		shows '^ *[1-9][0-9]* +page-faults +jobs/busy' \
			'^ *0 +page-faults +jobs/idle'
		(($(count_of jobs) == $(count_of jobs/busy))) || fail "jobs is not the sum:" "$out"
		;;
	'perf stat'*--all-cgroups*) has ' [1-9][0-9]* +page-faults +system.slice/cron.service' ;;
	'perf stat'*--shared-counters*)
		has '[1-9][0-9.]* msec task-clock +system.slice/cron.service'
		has ' 0.00 msec task-clock +system.slice/ssh.service'
		;;
	esac
}
