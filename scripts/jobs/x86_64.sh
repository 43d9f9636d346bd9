# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154 # scripts/test sets the variables, with no blanks.
# The jobs that scripts/test runs for x86-64, and those that are for no one architecture.

ours="rt-debug plain,preempt=$mild plain,preempt=full"
[[ -z $all ]] || ours+=" rt debug,preempt=$mild debug,preempt=full"

# Of each kernel's jobs, the longest come first.
if [[ $all ]]; then
	job upstream plain scripts/tests/upstream
	[[ $main_base != 6.12 ]] || job releases-built '' scripts/tests/releases --build
	job packages plain scripts/tests/packages
	for part in commits features configs; do
		job builds-$part '' scripts/tests/builds $part
	done
fi
if [[ $main_base == 6.12 ]]; then
	job base-7.3 '' scripts/tests/later-base
elif [[ $all ]]; then
	job both-bases plain scripts/tests/both-bases
fi

# The module is not built for these. The last suite of each locks the kernel down.
for kernel in stock-7.3-rt ${all:+stock stock-rt stock-6.18 stock-7.3 stock-newest}; do
	guest every-form "$kernel" "perf:on this kernel" MAY_LOCK_DOWN=1 $locks/every_form.sh
done
for kernel in stock ${all:+rt}; do
	guest demo "$kernel" demo
done
for kernel in plain,preempt=full ${all:+rt stock stock-6.18 stock-7.3-rt}; do
	guest recording "$kernel" $locks/recording.sh
done

# make test-all compares a million points for each source.
points=POINTS=$([[ $all ]] && echo 1000000 || echo 50000)
for kernel in rt-debug ${all:+debug,preempt=$mild debug,preempt=full}; do
	guest lockdep-hooks "$kernel" "$points" $locks/lockdep.sh=hooks
	guest lockdep-tracker "$kernel" "$points" $locks/lockdep.sh
done
for kernel in $ours; do
	# make test leaves the kprobes of a preemptible kernel to lockdep, and to every-form.
	[[ -z $all && $kernel != *$mild ]] ||
		guest known-answer-hooks "$kernel" $locks/{known_answer,classes}.sh=hooks
	[[ -z $all && $kernel != *full ]] ||
		guest known-answer-tracker "$kernel" $locks/{known_answer,classes}.sh
done
for kernel in stock plain,preempt=full ${all:+stock-rt rt}; do
	guest events "$kernel" $locks/events.sh
	guest held-locks "$kernel" $locks/held_locks.sh
done
for kernel in plain,preempt=full ${all:+rt}; do
	guest lost-lists "$kernel" $locks/lost_lists.sh
done
boot=clocksource=jiffies guest coarse-clock plain $locks/lost_lists.sh
for kernel in plain,preempt=full ${all:+rt debug,preempt=$mild}; do
	guest hardship "$kernel" $locks/hardship.sh $locks/hardship.sh=hooks
done
for kernel in plain,preempt=full stock \
	${all:+stock-rt plain,preempt=$mild rt rt-debug debug,preempt=$mild debug,preempt=full}; do
	guest real-locks "$kernel" $locks/{syscalls,lifetime}.sh
done
for kernel in stock ${all:+stock-rt}; do
	guest targets "$kernel" $locks/{targets,sample_terms}.sh
done

for kernel in stock stock-7.3-rt plain,preempt=full \
	${all:+stock-rt stock-6.18 stock-7.3 stock-newest plain,preempt=$mild rt rt-debug debug}; do
	guest stall-recipes "$kernel" $stalls/recipes.sh
done
cpus=4 boot=lock_tracker=on guest stall-kinds plain $stalls/kinds.sh
for kernel in ${all:+rt rt-debug debug,preempt=full}; do
	guest stall-kinds "$kernel" $stalls/kinds.sh
done
guest stall-options plain $stalls/{options,crowd}.sh
limit=3000 guest stall-oracle plain,preempt=full ${all:+WAITS=100000} $stalls/oracle.sh
[[ -z $all ]] || guest stall-oracle rt-debug $stalls/oracle.sh

guest hold-lengths plain,preempt=full $holds/lengths.sh{,=hooks} ${all:+$holds/real_locks.sh}
guest hold-options plain,preempt=$mild $holds/options.sh $holds/lengths.sh=hooks
guest hold-counts rt-debug $holds/{lock_stat,lengths}.sh ${all:+$holds/lock_stat.sh=hooks}
boot=slab_merge guest known-names rt-debug $holds/known_names.sh ${all:+$holds/known_names.sh=hooks}
for kernel in plain,preempt=$mild ${all:+plain,preempt=full rt}; do
	boot=slab_merge guest known-names "$kernel" $holds/known_names.sh{,=hooks} $holds/pictures.sh
done
for kernel in ${all:+rt debug,preempt=$mild}; do
	guest hold-lengths "$kernel" $holds/lengths.sh{,=hooks} $holds/real_locks.sh
done
for kernel in stock ${all:+stock-rt stock-6.18 stock-7.3 stock-7.3-rt stock-newest}; do
	guest hold-real-locks "$kernel" $holds/{real_locks,names}.sh ${all:+$holds/pictures.sh}
done

job manual plain scripts/vm --kernel plain --timeout 1500 --log "$logs/manual.kernel.log" -- \
	scripts/tests/manual
guest bad-input plain $locks/bad_input.sh "perf:on this kernel"

guest cgroups plain,preempt=$mild narrow_pmu.ko $counts/{fleet.sh,counts,stat.sh,stress}
guest cgroups rt-debug narrow_pmu.ko $counts/{counts,stress}
guest cgroups stock $counts/stat.sh
if [[ $all ]]; then
	guest cgroups rt narrow_pmu.ko $counts/{fleet.sh,counts,stat.sh}
	guest cgroups debug,preempt=full narrow_pmu.ko $counts/{fleet.sh,counts,stress=300}
	job scrape plain scripts/tests/scrape
fi

[[ $main_base != 6.12 ]] || job releases '' scripts/tests/releases
job lint plain scripts/lint

# Fifty runs take minutes. make test spends them on the kernel that has our fix.
runs=3
[[ -z $all ]] || runs=50
[[ $main_base != 6.12 ]] ||
	guest sigtrap 6.1-rt sigtrap:50 6.1/perf_events/{sigtrap_rt,sigtrap_threads,remove_on_exec}
for kernel in $ours; do
	guest sigtrap "$kernel" sigtrap:$runs 6.1/perf_events/sigtrap_rt \
		$main_base/perf_events/{sigtrap_threads,remove_on_exec}
done
[[ -z $all ]] || job sigtrap-control stock-6.1-rt scripts/tests/sigtrap-control
guest call-chain rt-debug "perf:across a context switch"

for kernel in plain ${all:+debug}; do
	memory=5120 boot="hugepagesz=1G hugepages=1" guest folios "$kernel" ram-disks $folio/sizes \
		"$folio/race=$([[ $all ]] && echo 60 || echo 10)"
done
guest folios rt-debug $folio/race
guest folio-tools plain $folio/perf.sh "perf:Sample parsing"
guest folio-tools stock $folio/perf.sh

if [[ $all ]]; then
	guest no-faults stock $stalls/no_faults.sh
	races plain,preempt=full
	cpus=64 memory=4096 limit=3000 guest many-cpus plain $stalls/recipes.sh $counts/counts
fi

job vm plain scripts/tests/vm
job install plain scripts/vm --kernel plain --log "$logs/install.kernel.log" -- scripts/tests/install
job recordings '' scripts/tests/recordings/run
job series '' scripts/tests/series
job features '' scripts/tests/features
