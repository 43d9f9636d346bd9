# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2086,SC2154 # scripts/test sets the variables, with no blanks.
# The jobs that scripts/test runs for arm64. Of each kernel's, the longest come first.

nmi=irqchip.gicv3_pseudo_nmi=1
later_cpu="--cpu $max_cpu"
# QEMU counts instructions only so, and then those of all CPUs together.
counting="--cpus 1 --icount=sleep"

# Debian's 6.12 inlines the functions of spinlocks, and has no preempt count.
for kernel in stock ${all:+stock-7.3-rt stock-rt stock-16k}; do
	guest every-form "$kernel" "perf:on this kernel" MAY_LOCK_DOWN=1 $locks/every_form.sh
	vm=$later_cpu guest stall-recipes "$kernel" $stalls/recipes.sh
	vm=$later_cpu guest hold-real-locks "$kernel" $holds/{real_locks,names}.sh
done
guest no-faults stock $stalls/no_faults.sh $counts/stat.sh $folio/perf.sh
[[ -z $all ]] || guest events stock $locks/{events,targets}.sh

guest known-answer plain,preempt=$mild $locks/{known_answer,classes}.sh{,=hooks}
vm=$later_cpu boot=slab_merge guest known-names plain,preempt=$mild \
	$holds/known_names.sh{,=hooks} $holds/{names.sh=hooks,pictures.sh}
cpus=4 boot=lock_tracker=on guest stall-kinds plain $stalls/kinds.sh
guest hold-lengths plain,preempt=$mild $holds/lengths.sh{,=hooks}
guest held-locks plain,preempt=full $locks/{held_locks,events}.sh
guest cgroups plain $counts/{counts,stat.sh,stress}
memory=5120 boot="hugepagesz=1G hugepages=1" guest folios plain ram-disks $folio/{sizes,race,perf.sh}
guest cycles plain $locks/cycles.sh
boot=$nmi guest cycles-nmi plain,preempt=$mild $locks/cycles.sh{,=hooks}

for kernel in plain rt-debug ${all:+rt}; do
	vm=$counting guest pmu "$kernel" $counts/pmu 6.1/perf_events/sigtrap_rt
	vm=$counting boot=$nmi guest pmu-nmi "$kernel" $counts/pmu 6.1/perf_events/sigtrap_rt
done
guest lockdep-tracker rt-debug POINTS=50000 $locks/lockdep.sh
boot=$nmi guest cycles-nmi rt-debug $locks/cycles.sh

[[ $all ]] || return 0

vm=$counting guest pmu 6.1-rt 6.1/perf_events/sigtrap_rt
vm=$counting boot=$nmi guest pmu-nmi 6.1-rt 6.1/perf_events/sigtrap_rt
guest demo rt demo
guest known-answer rt $locks/{known_answer,classes}.sh
vm=$later_cpu guest stall-kinds rt $stalls/{kinds,recipes}.sh
guest hold-counts rt-debug $holds/lock_stat.sh
guest large-pages plain-64k $folio/perf.sh $locks/classes.sh $stalls/recipes.sh

races plain,preempt=full
vm=--parallel guest parallel-lockdep rt-debug POINTS=200000 $locks/lockdep.sh
# The reports are read in the guest, as only those of our code count.
vm=--parallel boot="kcsan.early_enable=0 loglevel=1" limit=3000 guest races kcsan kcsan-on \
	$locks/hardship.sh $holds/lengths.sh $counts/stress=60 $folio/race=60 kcsan-reports
cpus=64 memory=4096 limit=3000 guest many-cpus plain $stalls/recipes.sh $counts/counts
