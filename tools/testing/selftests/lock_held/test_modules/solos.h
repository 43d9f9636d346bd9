/* SPDX-License-Identifier: GPL-2.0 */
/* SOLO(name, how to take it, how to release it): holds with no waiter. */

SOLO(mutex, mutex_lock(&test_mutex), mutex_unlock(&test_mutex))
SOLO(rwsem_read, down_read(&test_rwsem), up_read(&test_rwsem))
SOLO(spinlock, spin_lock(&test_spinlock), spin_unlock(&test_spinlock))
SOLO(rt_mutex, rt_mutex_lock(&test_rt_mutex), rt_mutex_unlock(&test_rt_mutex))
SOLO(rwlock_read, read_lock(&test_rwlock), read_unlock(&test_rwlock))
SOLO(rwlock_write, write_lock(&test_rwlock), write_unlock(&test_rwlock))
SOLO(percpu_write, percpu_down_write(&test_percpu), percpu_up_write(&test_percpu))
SOLO(raw_irqs_off, raw_spin_lock_irq(&test_raw), raw_spin_unlock_irq(&test_raw))
SOLO(percpu_read, percpu_down_read(&test_percpu), percpu_up_read(&test_percpu))
SOLO(percpu_try, WARN_ON(!percpu_down_read_trylock(&test_percpu)), percpu_up_read(&test_percpu))

SOLO(rcu, rcu_read_lock(), rcu_read_unlock())
SOLO(trace_rcu, rcu_read_lock_trace(), rcu_read_unlock_trace())
SOLO(srcu, srcu_index = srcu_read_lock(&test_srcu), srcu_read_unlock(&test_srcu, srcu_index))
SOLO(srcu_twice,
	srcu_index = srcu_read_lock(&test_srcu);
	srcu_read_unlock(&test_srcu, srcu_read_lock(&test_srcu)),
	srcu_read_unlock(&test_srcu, srcu_index))
SOLO(srcu_other,
	srcu_index = srcu_read_lock(&other_srcu),
	srcu_read_unlock(&other_srcu, srcu_index))

#ifdef DEFINE_STATIC_SRCU_FAST
SOLO(fast, fast_counter = srcu_read_lock_fast(&fast_srcu),
	srcu_read_unlock_fast(&fast_srcu, fast_counter))
SOLO(fast_updown, fast_counter = srcu_read_lock_fast_updown(&updown_srcu),
	srcu_read_unlock_fast_updown(&updown_srcu, fast_counter))
#endif

#ifdef VM_REFCNT_LIMIT
/* The writer has one thread, so nobody else can have locked its stack. */
SOLO(vma, vma = lock_vma_under_rcu(current->mm, current->mm->start_stack), vma_end_read(vma))
SOLO(vma_from_mmap,
	mmap_read_lock(current->mm);
	vma = find_vma(current->mm, 0);
	WARN_ON(!vma_start_read_locked(vma));
	mmap_read_unlock(current->mm),
	vma_end_read(vma))
#endif

/* Of process 1, and so never the writer's own. */
SOLO(mmap_read, mmap_read_lock(stranger->mm), mmap_read_unlock(stranger->mm))
SOLO(mmap_write, mmap_write_lock(stranger->mm), mmap_write_unlock(stranger->mm))
SOLO(siglock,
	spin_lock_irq(&rcu_dereference_raw(stranger->sighand)->siglock),
	spin_unlock_irq(&rcu_dereference_raw(stranger->sighand)->siglock))
SOLO(beside_siglock,
	spin_lock_irq(&rcu_dereference_raw(stranger->sighand)->signalfd_wqh.lock),
	spin_unlock_irq(&rcu_dereference_raw(stranger->sighand)->signalfd_wqh.lock))
SOLO(zone,
	spin_lock_irq(&page_zone(virt_to_page(heap))->lock),
	spin_unlock_irq(&page_zone(virt_to_page(heap))->lock))
SOLO(dentry, spin_lock(&directory->d_lock), spin_unlock(&directory->d_lock))
SOLO(heap_mutex, mutex_lock(&heap->mutex), mutex_unlock(&heap->mutex))
SOLO(cached_mutex, mutex_lock(&cached->locks.mutex), mutex_unlock(&cached->locks.mutex))
SOLO(cached_rwsem, down_read(&cached->locks.rwsem), up_read(&cached->locks.rwsem))

/* The outer one is taken first. */
SOLO(nested,
	down_read(&test_rwsem); mutex_lock(&heap->mutex); spin_lock(&directory->d_lock),
	spin_unlock(&directory->d_lock); mutex_unlock(&heap->mutex); up_read(&test_rwsem))
