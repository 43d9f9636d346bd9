#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record --held-locks. STOCK_PERF names a perf without it.

. "$(dirname "$0")/lib.sh"

# Print a line per sample: its list, and the functions of its chain.
lists()
{
	perf script -i "$1" -F held_locks,ip,sym 2>script.err |
		awk '/^\t/ { printf " %s", $2; next } NF { printf "\n%s", $1 }' >all
}

# under FUNCTION LIST: the samples there have such a list. An interrupt may add its own.
under()
{
	grep -E " $1( |\$)" all | grep -vE " $interrupt_entry" >own
	has own . && ! grep -vE "^$2 " own | head -n 3 | grep .
}

right_lists()
{
	under '(__)?mincore_(page|unmapped_range)' 'mmap_lock:rwsem:R[^ ]*' &&
		under generic_perform_write '[^ ]*&shmem_inode_cache\+0x[0-9a-f]+:rwsem:W[^ ]*' &&
		under "${sys}sethostname" '(\[none\]|uts_sem:rwsem:W[^ ]*|[^ ]*spinlock)' &&
		has all '^uts_sem:rwsem:W' && has all '^\[none\] ' &&
		! grep -F '[unknown] ' <(cut -c 1-10 all)
}

# The number of samples whose innermost lock is mmap_lock, as perf script has them.
innermost()
{
	grep -cE '^([^ ]*,)?mmap_lock:[^ ,]* ' all
}

sorted()
{
	perf report -i perf.data --stdio -n --no-children -s held_lock >out &&
		has out "% +$(innermost) +mmap_lock *\$" && has out "${sys}mincore" &&
		perf report -i perf.data --stdio --children -g none -s held_lock >out &&
		has out '^ +([0-9.]+%) +\1 +mmap_lock *$' && ! grep held-locks out
}

# The first key picks the event from the menu.
in_browser()
{
	# shellcheck disable=SC2094
	TERM=xterm timeout 100 script -qec 'stty rows 30 cols 100; perf report --tui -s held_lock' \
		/dev/null >screen < <(
		for wanted in cpu-clock mmap_lock; do
			until grep -qs $wanted screen || ((++tries > 90)); do sleep 1; done
			printf '\r'
		done
		for _ in 1 2 3; do sleep 1; printf q; done
	)
	grep -q 'Held Lock' screen && grep -q mmap_lock screen
}

# The pipeline of Documentation/holdfast/held-locks.rst.
flame_graph()
{
	perf script -i perf.data -F held_locks,ip,sym | awk '
		/^\t/ { stack = ";" $2 stack; next }
		NF    { lock = $1; sub(/.*,/, "", lock); stack = ""; next }
		      { count[lock stack]++ }
		END   { for (s in count) print s, count[s] }' >folded
	has folded "^mmap_lock:rwsem:R;.*;${sys}mincore;.* [0-9]+\$" &&
		(($(awk '/^mmap_lock:/ { n += $NF } END { print n }' folded) == $(innermost)))
}

# Nothing of this machine may be needed for the names.
elsewhere()
{
	awk 'NF { print $1 }' all >here
	unshare -m sh -c 'mount -t tmpfs none /sys && mount --bind /dev/null /proc/kallsyms &&
		perf script -i perf.data -F held_locks' 2>/dev/null | awk 'NF { print $1 }' >there
	same here there
}

stock_perf()
{
	(($("$STOCK_PERF" script -i perf.data -F event -G 2>/dev/null | grep -c cpu-clock) ==
	  $(grep -c . all)))
}

truncated()
{
	local half=$(($(stat -c %s perf.data) / 2)) size command status

	# In the header, in a record, and where a mapping of the file ends.
	for size in 200 $((half + 3)) $((half / 4096 * 4096)); do
		head -c "$size" perf.data >cut.data
		for command in 'script -F +held_locks' 'report --stdio -s held_lock' 'lock hold'; do
			status=0
			# shellcheck disable=SC2086
			perf $command -i cut.data >/dev/null 2>out || status=$?
			[[ -s out && $(kill -l $status 2>/dev/null) != @(SEGV|BUS|ABRT|FPE) ]] ||
				fail "perf $command, on $size bytes: status $status" out || return
			((size == 200)) || has out "cut.data is truncated.* $size bytes" || return
		done
	done
	tail -n 2 out
}

# The kernel can put off a user call chain, and perf then delivers the sample later.
deferred()
{
	"${record[@]}" --held-locks --call-graph fp,defer -e cpu-clock -c 1000000 -- \
		"$workload" 0.2 mincore 2>record.err || return
	lists perf.data
	under '(__)?mincore_(page|unmapped_range)' 'mmap_lock:rwsem:R[^ ]*'
}

# Both events have samples of the one user, and none of root's.
one_user()
{
	local user status=0

	setpriv --reuid 65534 --regid 65534 --clear-groups sh -c 'while :; do :; done' &
	user=$!
	until grep -q '^Uid:.65534' "/proc/$user/status"; do sleep 0.1; done
	"${record[@]}" -u 65534 --held-locks -e cpu-clock -e task-clock -F 199 -- \
		"$workload" 1 hostname 2>record.err
	printf "$user %s:\n" cpu-clock task-clock >want
	perf script -i perf.data -F pid,event | awk '{ print $1, $2 }' | sort -u >got
	same want got || status=1
	kill $user
	return $status
}

# The perf of 7.3 has no event yet to put the filter on, and says so.
# The task goes by its pid, as perf trace has no name for one that exits early.
traces_one_user()
{
	local trace=(timeout 60 perf trace --no-syscalls -F all) task=(sh -c 'echo $$ >pid')

	"${trace[@]}" -a -- "${task[@]}" 2>out && has out "/$(<pid) m..fault" || return
	"${trace[@]}" -u 65534 -- "${task[@]}" 2>out ||
		has out 'no event to filter by user' || return
	! grep "/$(<pid) m..fault" out
}

without_lists()
{
	"${record[@]}" -e cpu-clock -- true 2>/dev/null
	! perf script -i perf.data -F +held_locks 2>out && has out 'Record with --held-locks' &&
		! perf report -i perf.data --stdio -s held_lock 2>out && has out 'Record with' &&
		! "${record[@]}" --held-locks --per-thread -- true 2>out &&
		has out 'Leave --per-thread'
}

"${record[@]}" --held-locks -g -e cpu-clock -c 1000000 -- "$workload" 0.2 hostname tmpfs mincore \
	2>record.err || sed 's/^/# /' record.err
lists perf.data
check "perf script -F +held_locks" right_lists
check "perf report --sort held_lock" sorted
check "the same in the browser" in_browser
check "a flame graph's input" flame_graph
check "the names are in the file" elsewhere
if [[ ${STOCK_PERF:-} ]]; then
	check "a stock perf shows the samples" stock_perf
else
	ktap_test_skip "a stock perf shows the samples: no STOCK_PERF"
fi
check "a truncated file gives a message" truncated
"${record[@]}" --call-graph fp,defer -e cpu-clock -- true 2>/dev/null
if perf evlist -v -i perf.data 2>&1 | grep -q defer_callchain; then
	check "a sample whose call chain is deferred has its list" deferred
else
	ktap_test_skip "deferred call chains need Linux 7.3 and its perf"
fi
check "-u filters every event" one_user
check "perf trace -u shows no other user's faults" traces_one_user
check "what cannot work is refused" without_lists
[[ -f $module ]] || finish
load_module

in_order()
{
	local inner='&kmalloc-[0-9a-z-]+\+0x40:mutex,&dentry\+0x[0-9a-f]+:spinlock'

	perf record "${source_option[@]}" -o - -z --held-locks -e lock_held_test:point -- \
		sh -c "echo solo nested >$control/run" 2>record.err | cat >pipe.data
	perf script -i - -F held_locks < <(cat pipe.data) >out
	cat out
	has out "^ ${outer}test_rwsem:rwsem:R,$inner\$" && has out "^ $outer\$"
}

non_owners_in_order()
{
	"${record[@]}" --held-locks -e lock_held_test:point -- sh -c "echo order >$control/run" \
		2>record.err
	perf script -i perf.data -F held_locks | tee out
	has out 'test_semaphore:semaphore,test_rwsem:rwsem:R,test_mutex:mutex$'
}

# rows OPTION... -- COMMAND: write perf lock hold's rows to "table".
rows()
{
	perf lock hold "${source_option[@]}" -x, "$@" 2>record.err | tail -n +2 | tee table
}

chosen()
{
	rows -L test_rwsem,test_spinlock -Y rwsem:R,mutex -- sh -c "echo shares >$control/run"
	# It sleeps five times, and may be preempted.
	awk -F, '{ right = $1 == "test_rwsem" && $4 == 0 && $5 >= 5 && $6 == "spin_under_rwsem" }
	     END { exit NR != 1 || !right }' table
}

# The holder is there before its waiter, but spends its time with one.
awaited()
{
	rows -a -L test_semaphore -- sh -c "for i in $(echo {1..20}); do
		echo wait down >$control/run & echo hold down >$control/run; wait; done"
	awk -F, '{ right = $1 == "test_semaphore" && $4 > 50 } END { exit !right }' table
}

check "a list is in order, also compressed and through a pipe" in_order
check "so are the holds that any task may end" non_owners_in_order
check "-L and -Y, and how often the holder was switched out" chosen
check "the share with waiters" awaited
finish
