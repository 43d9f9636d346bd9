#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's own locks under real system calls, judged by call chain.

. "$(dirname "$0")/lib.sh"

# record_job LOCK JOB SECONDS
record_job()
{
	events=()
	both "$1" cpu-clock/period=2000000 "lock_held($1)"
	"${record[@]}" -g -m 1024 "${events[@]}" -- "$workload" "$3" "$2" 2>record.err ||
		sed 's/^/# /' record.err
	samples >all
}

record_job uts_sem hostname 1
check uts_sem by_chain uts_sem '_+[a-z0-9]+_sys_(newuname|sethostname)|copy_utsname' \
	'uts_proc_notify|proc_sys_poll_notify|__wake_up [a-z0-9_]*sys_sethostname'

record_job tasklist_lock wait 2
check tasklist_lock by_chain tasklist_lock '(__)?do_wait|copy_process|do_exit' wait_consider_task

record_job cgroup_mutex cgroup 1
check cgroup_mutex by_chain cgroup_mutex "$cgroup_holders" "$cgroup_inside"

record_job namespace_sem mounts 1
check namespace_sem by_chain namespace_sem \
	'seq_read_iter|copy_mnt_ns|drop_collected_mounts|put_mnt_ns' 'show_mountinfo|copy_tree'

finish
