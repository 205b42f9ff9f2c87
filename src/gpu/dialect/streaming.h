/* Device memory that is read or written once, in order. */
#ifndef TC_GPU_DIALECT_STREAMING_H
#define TC_GPU_DIALECT_STREAMING_H

/* 16 aligned bytes. They pass by the first-level cache, and the second fetches ahead. */
TC_INLINE tc_u32x4 tc_stream_u32x4(TC_GLOBAL const tc_u8 *at)
{
#if TC_PTX >= 80
    tc_u32 x, y, z, w;
    __asm__ volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "l"((tc_u64)at));
    return TC_MAKE4(tc_u32x4, x, y, z, w);
#else
    return *(TC_GLOBAL const tc_u32x4 *)at;
#endif
}

/* Stores whose lines are the first to leave the cache, which then keeps more of the input. */
TC_INLINE void tc_stream_out_u32(TC_GLOBAL tc_u32 *to, tc_u32 value)
{
#if TC_PTX
    __asm__ volatile("st.global.cs.u32 [%0], %1;" ::"l"((tc_u64)to), "r"(value));
#else
    *to = value;
#endif
}

TC_INLINE void tc_stream_out_u64(TC_GLOBAL tc_u64 *to, tc_u64 value)
{
#if TC_PTX
    __asm__ volatile("st.global.cs.u64 [%0], %1;" ::"l"((tc_u64)to), "l"(value));
#else
    *to = value;
#endif
}

TC_INLINE void tc_stream_out_f32x4(TC_GLOBAL tc_f32x4 *to, tc_f32x4 values)
{
#if TC_PTX
    __asm__ volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"((tc_u64)to), "f"(values.x),
                     "f"(values.y), "f"(values.z), "f"(values.w));
#else
    *to = values;
#endif
}

/* A hint to bring a range, aligned to 16 bytes at both ends, into the second-level cache. That is
 * coherent, so it may come before tc_await_previous_kernel. */
TC_INLINE void tc_prefetch_range(TC_GLOBAL const tc_u8 *first, tc_u32 bytes)
{
#if defined(__CUDACC__) && TC_PTX >= 90
    __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes));
#endif
}

/* The same hint for the cache line at any address. */
TC_INLINE void tc_prefetch_line(TC_GLOBAL const tc_u8 *at)
{
#if TC_PTX
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"((tc_u64)at));
#endif
}

/* The same hint for a rectangle at any address, by all threads of a group. */
TC_INLINE void tc_prefetch_rows(TC_GLOBAL const tc_u8 *first, tc_s64 stride, int bytes, int rows)
{
#if TC_PTX
    const int line_bytes = 128, lines_at_once = 4;
    TC_NO_UNROLL
    for (int y = (tc_u32)tc_thread() / lines_at_once; y < rows;
         y += (tc_u32)tc_threads() / lines_at_once) {
        TC_NO_UNROLL
        for (int x = (tc_u32)tc_thread() % lines_at_once * line_bytes; x < bytes;
             x += lines_at_once * line_bytes)
            tc_prefetch_line(first + y * stride + x);
    }
#endif
}

#endif
