/* A rectangle of an image that one CPU thread reduces, and the loops that do it. */
#ifndef TC_OPS_REDUCE_PIECE_H
#define TC_OPS_REDUCE_PIECE_H

#include "cpu/isa.h"
#include "ops/reduce/plan.h"

/* A piece has at most this many bytes, counting rows with gaps as whole cache lines. Loops rely on
 * that to keep their sums in narrow lanes. */
#define TC_PIECE_BYTES (128 * 1024)

typedef struct tc_rows {
    const tc_u8 *first; /* nullptr for an image that was left out */
    ptrdiff_t stride;
} tc_rows;

typedef struct tc_piece {
    tc_rows a, b; /* from the piece's first value */
    tc_rows mask; /* from the start of the piece's first row, as x need not begin a pixel */
    tc_s64 x, y, width, height; /* in values, not pixels */
    tc_s64 image_width;
    tc_reading reading;
} tc_piece;

typedef struct tc_piece_loop {
    /* Sets the piece's cells. */
    void (*run)(const tc_reduction_plan *plan, const tc_piece *piece, tc_cell *cells);
    int rows; /* pieces are a multiple of this high, except at the bottom of the image */
} tc_piece_loop;

/* Loops and kernels are compiled for these types; signed integers use those of their width. */
typedef enum tc_variant_index {
    TC_FOR_U8,
    TC_FOR_U16,
    TC_FOR_U32,
    TC_FOR_F32,
    TC_FOR_F64,
} tc_variant_index;

/* The name under which a file that is compiled per type and instruction set exports its loop. */
#define TC_PIECE_LOOP(name) TC_ISA_NAME(TC_PASTE(name##_, TC_PIXEL))

/* Defines a tc_reducer's pick_loop for the loops of that name. */
#define TC_DEFINE_LOOP_PICKER(picker, name)                                  \
    TC_ISA_DECLARE(tc_piece_loop, name##_u8);                                \
    TC_ISA_DECLARE(tc_piece_loop, name##_u16);                               \
    TC_ISA_DECLARE(tc_piece_loop, name##_u32);                               \
    TC_ISA_DECLARE(tc_piece_loop, name##_f32);                               \
    TC_ISA_DECLARE(tc_piece_loop, name##_f64);                               \
    static const tc_piece_loop *picker(tc_isa isa, tc_variant_index variant) \
    {                                                                        \
        const tc_piece_loop *const loops[] = {                               \
            TC_ISA_PICK(isa, name##_u8),  TC_ISA_PICK(isa, name##_u16),      \
            TC_ISA_PICK(isa, name##_u32), TC_ISA_PICK(isa, name##_f32),      \
            TC_ISA_PICK(isa, name##_f64),                                    \
        };                                                                   \
        return loops[variant];                                               \
    }

#endif
