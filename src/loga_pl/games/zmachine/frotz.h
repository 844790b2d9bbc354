/* Everything that we use of Jericho's C library, looked up by name in one loaded copy of it. */
#pragma once
#include <dlfcn.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef void (*Handler)(void);

enum {
    STACK_WORDS = 1024,
    TEXT_BYTES = 8192,
    INPUT_BYTES = 200,
    DIFF_WORDS = 128,
    /* Frotz keeps eight windows of 18 words each. */
    WINDOW_WORDS = 18,
    WINDOWS = 8,
    STORY_SHERLOCK = 19, /* In `story_id`. */
};

#define FROTZ_DATA(X)                                                                          \
    X(u8 *, zmp) X(u8 *, pcp) X(u16 *, sp) X(u16 *, fp) X(u16, stack) X(u16, frame_count)      \
    X(u8, next_opcode) X(u16, zargs) X(int, zargc) X(long, story_size) X(int, story_id)        \
    X(int, emulator_halted) X(char, world) X(u16, h_flags) X(int, cwin) X(int, ostream_screen) \
    X(int, ostream_memory) X(Handler, op0_opcodes) X(Handler, op1_opcodes)                     \
    X(Handler, var_opcodes) X(Handler, ext_opcodes) X(int, move_diff_cnt)                      \
    X(u16, move_diff_objs) X(u16, move_diff_dest) X(int, attr_diff_cnt) X(u16, attr_diff_objs) \
    X(u16, attr_diff_nb) X(int, attr_clr_cnt) X(u16, attr_clr_objs) X(u16, attr_clr_nb)        \
    X(int, ram_diff_cnt) X(int, score) X(int, enable_buffering) X(char *, screen_buffer_ptr)   \
    X(int, num_special_addrs) X(u16 *, special_ram_addrs) X(u8, h_screen_rows)

#define FROTZ_FUNCTIONS(X)                                                                     \
    X(char *, step, (const char *)) X(void, dumb_set_next_action, (const char *))              \
    X(char *, dumb_get_screen, (void)) X(void, dumb_clear_screen, (void))                      \
    X(char *, clean_observation, (char *)) X(short, get_score, (void))                         \
    X(int, game_over, (void)) X(int, victory, (void)) X(int, world_changed, (void))            \
    X(void, get_cleaned_world_diff, (u16 *, u16 *)) X(void, update_special_ram, (void))        \
    X(void, update_ram_diff, (void)) X(long, getRngA, (void)) X(int, getRngInterval, (void))   \
    X(int, getRngCounter, (void)) X(void, setRng, (long, int, int))                            \
    X(void, set_random_seed, (int)) X(void, flush_buffer, (void)) X(void, new_line, (void))    \
    X(void, print_char, (u8)) X(void, memory_close, (void)) X(u16 *, curwinrec, (void))        \
    X(void, z_set_window, (void)) X(void, init_buffer, (void))                                \
    X(void, tokenise_line, (u16, u16, u16, int))

typedef struct {
#define X(type, name) type *name;
    FROTZ_DATA(X)
#undef X
#define X(result, name, arguments) result(*name) arguments;
    FROTZ_FUNCTIONS(X)
#undef X
} Frotz;

/* False if the library lacks a symbol. */
static int bind_frotz(Frotz *z, void *library) {
#define X(type, name, ...) \
    if (!(z->name = dlsym(library, #name))) return 0;
    FROTZ_DATA(X)
    FROTZ_FUNCTIONS(X)
#undef X
    return 1;
}
