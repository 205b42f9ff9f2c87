/* Order between groups, between launches, and towards the host. */
#ifndef TC_GPU_DIALECT_ORDERING_H
#define TC_GPU_DIALECT_ORDERING_H

/* OpenCL 1.2 promises no visibility between the groups of a launch; NVIDIA's instruction set does.
 * Without it, collecting what other groups posted takes a second launch. */
#define TC_HAS_HANDOFF (TC_PTX != 0)

#if TC_HAS_HANDOFF
/* How many of `callers` came before this one, with no order to other accesses. Those are running or
 * done, so it may wait for what they will post. `counter` is zeroed scratch, and is left zero. */
TC_INLINE tc_u32 tc_take_ticket(TC_GLOBAL tc_u32 *counter, tc_u32 callers)
{
    tc_u32 earlier;
    __asm__ volatile("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"((tc_u64)counter), "r"(callers - 1));
    return earlier;
}
#endif

/* Write and read two 64-bit words, aligned to 16 bytes. With TC_HAS_HANDOFF another group of the
 * launch comes to see each of them, whole, without a fence. */
TC_INLINE void tc_post_words(TC_GLOBAL tc_u64 *at, tc_u64 first, tc_u64 second)
{
#if TC_HAS_HANDOFF
    __asm__ volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"((tc_u64)at), "l"(first),
                     "l"(second));
#else
    at[0] = first, at[1] = second;
#endif
}

TC_INLINE void tc_peek_words(TC_GLOBAL const tc_u64 *at, tc_u64 *first, tc_u64 *second)
{
#if TC_HAS_HANDOFF
    __asm__ volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(*first), "=l"(*second)
                     : "l"((tc_u64)at));
#else
    *first = at[0], *second = at[1];
#endif
}

/* The first thing that a launch marked `starts_early` does, before it touches device memory. It
 * also lets the next such launch get ready. */
TC_INLINE void tc_await_previous_kernel(void)
{
#if defined(__CUDACC__) && TC_PTX >= 90
    __asm__ volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* Lets the next launch get ready sooner, where this one is too brief to give it time. */
TC_INLINE void tc_admit_next_kernel(void)
{
#if defined(__CUDACC__) && TC_PTX >= 90
    __asm__ volatile("griddepcontrol.launch_dependents;");
#endif
}

/* One thread calls this, once it has written the results or seen them written. */
TC_INLINE void tc_raise_signal(tc_signal signal)
{
#if defined(__CUDACC__)
    if (signal.address)
        __asm__ volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(signal.address),
                         "l"(signal.ticket)
                         : "memory");
#endif
}

#endif
