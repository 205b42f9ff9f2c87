/* Drawing over an image. Positions are in its pixels, whose centres are whole numbers. */
#ifndef CLI_CANVAS_H
#define CLI_CANVAS_H

#include "picture.h"

typedef enum ink {
    INK_RED,
    INK_CYAN,
    INK_YELLOW,
    INK_GREEN, /* drawn last, so on top */
    INK_COUNT,
} ink;

/* Declare one with g_auto(canvas) and {0}. Shapes are collected as SVG, which libvips draws
 * smoothly, and far more quickly than with a call for each. */
typedef struct canvas {
    owned_image background;
    double pen; /* a line's width */
    GString *paths[INK_COUNT];
} canvas;

void canvas_clear(canvas *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(canvas, canvas_clear)

/* Shows `left`, and `right` beside it unless that is nullptr. `weight` is 1 for fine lines. */
bool canvas_open(canvas *c, const picture *left, const picture *right, int weight, GError **error);

void draw_line(canvas *c, ink colour, double x0, double y0, double x1, double y1);
void draw_circle(canvas *c, ink colour, double x, double y, double radius);
void draw_box(canvas *c, ink colour, const tc_box *box);

bool canvas_save(const canvas *c, const char *path, GError **error);

#endif
