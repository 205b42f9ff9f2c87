/* Values passed between the threads of a group, whose size is a multiple of TC_WARP.
 *
 * A warp here is 32 consecutive threads, whatever the hardware's width. With TC_PTX they are real
 * warps; elsewhere values go through shared memory, between barriers. So every thread of the group
 * must reach each of these functions, even those that work within warps. Sums are taken in a fixed
 * order, and every thread gets the result. */
#ifndef TC_GPU_DIALECT_COLLECTIVES_H
#define TC_GPU_DIALECT_COLLECTIVES_H

#define TC_WARP 32
#define tc_lane() (tc_thread() & (TC_WARP - 1))
#define tc_warp() (tc_thread() >> 5)

/* Declares the shared memory that these functions take as their first argument. */
#define TC_EXCHANGE(name, threads) TC_SHARED tc_u64 name[TC_PTX ? (threads) / TC_WARP : (threads)]
typedef TC_LOCAL tc_u64 *tc_exchange;

/* Orders shared memory among a warp's threads. */
TC_INLINE void tc_warp_barrier(void)
{
#if TC_PTX
    __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory");
#else
    tc_barrier();
#endif
}

/* tc_shuffle_T gives the value of the thread in `lane`, modulo TC_WARP, of the caller's warp. */
#if TC_PTX
TC_INLINE tc_u32 tc_shuffle_u32(tc_exchange exchange, tc_u32 value, int lane)
{
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

TC_INLINE tc_u64 tc_shuffle_u64(tc_exchange exchange, tc_u64 value, int lane)
{
    const tc_u64 high = tc_shuffle_u32(exchange, (tc_u32)(value >> 32), lane);
    return high << 32 | tc_shuffle_u32(exchange, (tc_u32)value, lane);
}
#else
TC_INLINE void tc_publish(tc_exchange exchange, tc_u64 value)
{
    tc_barrier();
    exchange[tc_thread()] = value;
    tc_barrier();
}

TC_INLINE tc_u64 tc_shuffle_u64(tc_exchange exchange, tc_u64 value, int lane)
{
    tc_publish(exchange, value);
    return exchange[tc_warp() * TC_WARP + (lane & (TC_WARP - 1))];
}

TC_INLINE tc_u32 tc_shuffle_u32(tc_exchange exchange, tc_u32 value, int lane)
{
    return (tc_u32)tc_shuffle_u64(exchange, value, lane);
}
#endif

/* A value's bits as they lie in the exchange, and back. */
#define tc_pack_u32(value) ((tc_u64)(value))
#define tc_unpack_u32(bits) ((tc_u32)(bits))
#define tc_pack_u64(value) (value)
#define tc_unpack_u64(bits) (bits)
#define tc_pack_f32(value) ((tc_u64)tc_float_bits(value))
#define tc_unpack_f32(bits) tc_bits_float((tc_u32)(bits))
#if defined(__CUDACC__)
#define tc_pack_f64(value) ((tc_u64)__double_as_longlong(value))
#define tc_unpack_f64(bits) __longlong_as_double((long long)(bits))
#else
#define tc_pack_f64(value) as_ulong(value)
#define tc_unpack_f64(bits) as_double(bits)
#endif

#define tc_shuffle_f32(exchange, value, lane) \
    tc_bits_float(tc_shuffle_u32(exchange, tc_float_bits(value), lane))
#define tc_shuffle_f64(exchange, value, lane) \
    tc_unpack_f64(tc_shuffle_u64(exchange, tc_pack_f64(value), lane))

/* A value that all threads of the warp share. Knowing that, the compiler keeps one copy of it, and
 * spends nothing on threads parting at branches that depend on it. */
TC_INLINE int tc_uniform(int value)
{
#if TC_PTX >= 80
    __asm__ volatile("redux.sync.max.s32 %0, %0, 0xffffffff;" : "+r"(value));
#endif
    return value;
}

/* The same for an address in shared memory, which on Hopper the compiler would otherwise work out
 * again, in three slow instructions, wherever it is used. */
TC_INLINE TC_LOCAL void *tc_uniform_address(TC_LOCAL void *address)
{
#if defined(__CUDACC__)
    return __cvta_shared_to_generic((tc_u32)tc_uniform((int)__cvta_generic_to_shared(address)));
#else
    return address;
#endif
}

/* Bit i is set if the condition holds in lane i of the caller's warp. */
TC_INLINE tc_u32 tc_ballot(tc_exchange exchange, bool condition)
{
    tc_u32 votes = condition;
#if TC_PTX
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; }"
                     : "+r"(votes));
#else
    tc_publish(exchange, votes << tc_lane());
    for (int i = 0; i < TC_WARP; i++)
        votes = (i ? votes : 0) | (tc_u32)exchange[tc_warp() * TC_WARP + i];
#endif
    return votes;
}

/* Combines `count` values that lie `step` apart in the exchange. */
#define TC_DEFINE_FOLD(suffix, T, combine)                                   \
    TC_INLINE tc_##T tc_fold_##suffix(tc_exchange from, int count, int step) \
    {                                                                        \
        tc_##T result = tc_unpack_##T(from[0]);                              \
        for (int i = 1; i < count; i++) {                                    \
            const tc_##T other = tc_unpack_##T(from[i * step]);              \
            result = combine(result, other);                                 \
        }                                                                    \
        return result;                                                       \
    }

#if TC_PTX
#define TC_DEFINE_WARP_REDUCTION(suffix, T, combine)                                  \
    TC_INLINE tc_##T tc_warp_##suffix(tc_exchange exchange, tc_##T value)             \
    {                                                                                 \
        TC_UNROLL                                                                     \
        for (int flip = TC_WARP / 2; flip > 0; flip /= 2) {                           \
            const tc_##T other = tc_shuffle_##T(exchange, value, tc_thread() ^ flip); \
            value = combine(value, other);                                            \
        }                                                                             \
        return value;                                                                 \
    }
#define TC_DEFINE_GROUP_REDUCTION(suffix, T, combine)                      \
    TC_DEFINE_FOLD(suffix, T, combine)                                     \
    TC_INLINE tc_##T tc_group_##suffix(tc_exchange exchange, tc_##T value) \
    {                                                                      \
        value = tc_warp_##suffix(exchange, value);                         \
        tc_barrier();                                                      \
        if (tc_lane() == 0)                                                \
            exchange[tc_warp()] = tc_pack_##T(value);                      \
        tc_barrier();                                                      \
        return tc_fold_##suffix(exchange, tc_threads() / TC_WARP, 1);      \
    }
#else
#define TC_DEFINE_WARP_REDUCTION(suffix, T, combine)                      \
    TC_DEFINE_FOLD(suffix, T, combine)                                    \
    TC_INLINE tc_##T tc_warp_##suffix(tc_exchange exchange, tc_##T value) \
    {                                                                     \
        const tc_exchange mine = exchange + tc_warp() * TC_WARP;          \
        tc_publish(exchange, tc_pack_##T(value));                         \
        if (tc_lane() == 0)                                               \
            mine[0] = tc_pack_##T(tc_fold_##suffix(mine, TC_WARP, 1));    \
        tc_barrier();                                                     \
        return tc_unpack_##T(mine[0]);                                    \
    }
#define TC_DEFINE_GROUP_REDUCTION(suffix, T, combine)                       \
    TC_INLINE tc_##T tc_group_##suffix(tc_exchange exchange, tc_##T value)  \
    {                                                                       \
        tc_warp_##suffix(exchange, value);                                  \
        return tc_fold_##suffix(exchange, tc_threads() / TC_WARP, TC_WARP); \
    }
#endif
/* Defines tc_warp_<name>_<T> and tc_group_<name>_<T>, which take (exchange, value). The name is
 * pasted at once, as some OpenCL compilers make min and max macros. */
#define TC_DEFINE_REDUCTION(name, T, combine)        \
    TC_DEFINE_WARP_REDUCTION(name##_##T, T, combine) \
    TC_DEFINE_GROUP_REDUCTION(name##_##T, T, combine)

#if TC_PTX >= 80
#define TC_DEFINE_U32_REDUCTION(name, combine, instruction)                                   \
    TC_INLINE tc_u32 tc_warp_##name##_u32(tc_exchange exchange, tc_u32 value)                 \
    {                                                                                         \
        __asm__ volatile("redux.sync." instruction ".u32 %0, %0, 0xffffffff;" : "+r"(value)); \
        return value;                                                                         \
    }                                                                                         \
    TC_DEFINE_GROUP_REDUCTION(name##_u32, u32, combine)
#else
#define TC_DEFINE_U32_REDUCTION(name, combine, instruction) \
    TC_DEFINE_WARP_REDUCTION(name##_u32, u32, combine)      \
    TC_DEFINE_GROUP_REDUCTION(name##_u32, u32, combine)
#endif

#define TC_ADD(a, b) ((a) + (b))
TC_DEFINE_U32_REDUCTION(sum, TC_ADD, "add")
TC_DEFINE_U32_REDUCTION(min, TC_MIN, "min")
TC_DEFINE_U32_REDUCTION(max, TC_MAX, "max")
TC_DEFINE_REDUCTION(sum, u64, TC_ADD)
TC_DEFINE_REDUCTION(min, u64, TC_MIN)
TC_DEFINE_REDUCTION(max, u64, TC_MAX)
TC_DEFINE_REDUCTION(sum, f32, TC_ADD)
#if TC_HAS_FP64
TC_DEFINE_REDUCTION(sum, f64, TC_ADD)
#endif

/* The sum of the values in the warp's lanes up to the caller's, inclusive. */
TC_INLINE tc_u32 tc_warp_scan_u32(tc_exchange exchange, tc_u32 value)
{
#if TC_PTX
    TC_UNROLL
    for (int reach = 1; reach < TC_WARP; reach *= 2)
        __asm__ volatile("{ .reg .b32 v; .reg .pred p; shfl.sync.up.b32 v|p, %0, %1, 0, -1;"
                         "  @p add.u32 %0, %0, v; }"
                         : "+r"(value)
                         : "r"(reach));
    return value;
#else
    tc_publish(exchange, value);
    return tc_fold_sum_u32(exchange + tc_warp() * TC_WARP, tc_lane() + 1, 1);
#endif
}

/* The same over the group, with the sum of all in `total`. */
TC_INLINE tc_u32 tc_group_scan_u32(tc_exchange exchange, tc_u32 value, tc_u32 *total)
{
    value = tc_warp_scan_u32(exchange, value);
    tc_barrier();
    if (tc_lane() == TC_WARP - 1)
        exchange[tc_warp()] = value;
    tc_barrier();
    *total = 0;
    for (int warp = 0; warp < tc_threads() / TC_WARP; warp++) {
        value += warp == tc_warp() ? *total : 0;
        *total += (tc_u32)exchange[warp];
    }
    return value;
}

#endif
