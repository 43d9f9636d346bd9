#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# The names and instances of the kernel's own locks. No module is needed.

. "$(dirname "$0")/lib.sh"

definitions+='
def is_named: .lock.name | test("^0x|^&|\\(\\)$|^\\[") | not;
def share(condition): ([.[] | select(condition).held_ns] | add) * 100 / ([.[].held_ns] | add);
'

hold -a -F 2000 --save saved -- sh -c "$(load_for 1)"
jq -rs "$definitions"'"# \(share(is_named) * 10 | floor / 10)% has a member or a symbol"' rows
holds "90% of the time is under a member or a symbol" 'share(is_named) >= 90'
holds "none of the first ten is an address" \
	'length > 10 and all(.[:10][]; .lock.name | test("^0x") | not)'
for name in inode.i_rwsem pipe_inode_info.mutex; do
	holds "$name" "rows(\"$name\") != []"
done
for name in dentry.d_lock sock.sk_lock ptdesc.ptl; do
	with_spinlocks holds "$name" "rows(\"$name\") != []"
done
# Later kernels can do without that lock.
[[ $(uname -r) != 6.12* ]] || ! is_rt || holds softirq_ctrl.lock 'rows("softirq_ctrl.lock") != []'
judge

# Each name picks its own rows from the file, and no others.
names_in_a_file()
{
	local name

	while read -r name; do
		perf lock hold -i saved -j -L "$name" 2>messages | jq -r .lock.name | sort -u >found
		[[ $(<found) == "$name" ]] || fail "-L $name gave:" found messages || return
	done < <(jq -rs 'map(.lock.name) | .[:2] + map(select(test("\\(")))[:1] | .[]' rows)
}

# A run takes 15 names at most. blame looks them up as a filter does, and starts soonest.
all_names_are_known()
{
	jq -r .lock.name rows | grep -v '^\[' | sort -u | paste -sd, >all
	perf lock blame -L "$(<all)" -- true 2>messages || fail "refused:" messages
}

csv_has_both()
{
	perf lock hold -i saved -x, >table 2>messages
	has table '^lock,type,.*,end_ns,name,instance$' &&
		has table '^&shmem_inode_cache\+0x[0-9a-f]+,rwsem:W,.*,inode\.i_rwsem,' &&
		! cut -d, -f1,2 table | sort | uniq -d | grep .
}

check "a name works in -L on a file" names_in_a_file
check "every name is known to the running kernel" all_names_are_known
check "CSV has one row for each cache and offset, and the name beside that" csv_has_both

# The inode of the first file is freed, and can be that of the second.
cat >files <<'END'
printf maker >/proc/$$/comm
echo $$ >maker
for name in first $'sec"ond\n' first; do
	exec 3>"$name"
	for _ in {1..50}; do echo >&3; done
	exec 3>&-
	rm "$name"
done
head -c 20M /dev/zero >big
taskset -c 1 sleep 0.01
stress-ng -q --sock 1 --sock-ops 1
END
names=inode.i_rwsem:W,mm_struct.mmap_lock
! follows_spinlocks || names+=,rq_lock,zone.lock,socket_wq.wait
hold -l --exact -L $names -- bash files
with_spinlocks holds "socket_wq.wait, which is held with interrupts off" \
	'rows("socket_wq.wait") != []' socket
holds "an inode's instance is its file" 'def holds_of($file):
	[rows("inode.i_rwsem")[] | select(.lock.instance == $file).count] | add;
	(holds_of("first") | between(100; 106)) and (holds_of("sec\"ond\n") | between(50; 53))'
holds "an mm's is its process" 'any(rows("mmap_lock")[]; .lock.instance == "maker '"$(<maker)"'")'
with_spinlocks holds "a runqueue's is its CPU" '
	any(rows("rq_lock")[]; .lock.instance == "CPU 1") and
	all(rows("rq_lock")[]; .lock.instance | test("^CPU [0-9]+$"))'
with_spinlocks holds "a zone's is its node and its name" '
	[rows("zone.lock")[].lock.instance] | length > 0 and
	all(test("^node [0-9]+ (DMA|DMA32|Normal)$"))'
judge

# The writes to a file are under its i_rwsem, and the reads are not.
filters()
{
	"${record[@]}" "${source_option[@]}" -g --held-locks -e cpu-clock \
		--filter 'lock_held(inode.i_rwsem:W)' -- dd if=big of=copy bs=1M 2>messages ||
		fail "perf failed" messages || return
	perf script -F held_locks,lock_names,ip,sym >samples
	perf lock hold -i perf.data -L inode.i_rwsem --folded stacks >/dev/null 2>&1
	has samples ' shmem_file_write_iter$' && ! grep ' shmem_file_read_iter$' samples &&
		has samples '^ &shmem_inode_cache\+0x\w+:rwsem:W inode\.i_rwsem:rwsem:W="copy"' &&
		has stacks '^inode\.i_rwsem;.*;vfs_write;shmem_file_write_iter;.* [0-9]+$'
}

check "lock_held(inode.i_rwsem:W), and the names in its recording" filters

finish
