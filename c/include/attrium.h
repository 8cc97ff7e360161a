/* Attrium proves whole-program facts about LLVM IR, and rewrites the IR with them.
 *
 * A function that can fail returns NULL, or else an error that the caller frees. It writes its results only if it
 * succeeds. A fault of Attrium's own is an error too, and never unwinds into the caller.
 *
 * A string is UTF-8 and ends in a zero byte, though a path need not be UTF-8. No pointer may be NULL unless its
 * description says so, and NULL in its place is an error. Each `_free` function accepts NULL. Objects may be freed in any
 * order. Any number of threads may use an object at once, as long as all pass it as `const`.
 */
#ifndef ATTRIUM_H
#define ATTRIUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of the library, such as "0.1.0". */
const char *attrium_version(void);

/* ---- Errors ---- */

typedef struct attrium_error attrium_error;

typedef enum attrium_error_kind {
  ATTRIUM_ERROR_IO = 1,          /* A file could not be read or written. */
  ATTRIUM_ERROR_INVALID = 2,     /* An input is at fault. The message says where. */
  ATTRIUM_ERROR_NAME = 3,        /* A name means nothing, or too much. */
  ATTRIUM_ERROR_UNSUPPORTED = 4, /* That cannot be done with this program. */
  ATTRIUM_ERROR_USAGE = 5,       /* The call breaks a rule of this header. */
  ATTRIUM_ERROR_INTERNAL = 6     /* Attrium is at fault. A program that it was changing can then only be freed. */
} attrium_error_kind;

attrium_error_kind attrium_error_get_kind(const attrium_error *error);
/* It lasts as long as the error. */
const char *attrium_error_message(const attrium_error *error);
void attrium_error_free(attrium_error *error);

/* ---- Results that the caller frees ---- */

/* `size` bytes, and a zero byte after them. */
typedef struct attrium_bytes {
  char *data;
  size_t size;
} attrium_bytes;

void attrium_bytes_free(attrium_bytes *bytes);

/* Numbers of functions. If `is_complete` is false, there may be others. */
typedef struct attrium_functions {
  size_t *data;
  size_t size;
  bool is_complete;
} attrium_functions;

void attrium_functions_free(attrium_functions *functions);

/* ---- Options ---- */

/* Wherever options are taken, NULL stands for the defaults: every fact and rewrite, with the built-in models. */
typedef struct attrium_options attrium_options;

attrium_options *attrium_options_new(void);
void attrium_options_free(attrium_options *options);
/* As `--skip`, for one kind of fact. */
attrium_error *attrium_options_skip(attrium_options *options, const char *fact);
/* As `--disable`, for one rewrite. */
attrium_error *attrium_options_disable(attrium_options *options, const char *rewrite);
/* As `--models`, for the text of a file. Errors call it `name`. */
attrium_error *attrium_options_add_models(attrium_options *options, const char *name, const char *text);
/* As `--assume types`. */
attrium_error *attrium_options_assume_types(attrium_options *options);

/* ---- Programs ---- */

/* LLVM IR that is linked and valid. It cannot be changed while there are facts about it. */
typedef struct attrium_program attrium_program;

/* Reads and links IR as text or bitcode, SPIR-V, objects and archives with IR in them, and directories of those. */
attrium_error *attrium_load(const char *const *paths, size_t count, attrium_program **program);
/* Reads one input from memory. Errors call it `name`. */
attrium_error *attrium_load_bytes(const char *name, const void *bytes, size_t size, attrium_program **program);
void attrium_program_free(attrium_program *program);

/* Says that no other code calls into the program, but through `main`, its like and the `roots`. */
attrium_error *attrium_close_world(attrium_program *program, const char *const *roots, size_t count);
/* Says that the program defines these symbols outside its IR, so that a library's model of them does not apply. */
attrium_error *attrium_define_elsewhere(attrium_program *program, const char *const *symbols, size_t count);

/* As `attrium annotate`: adds the facts as attributes and metadata. */
attrium_error *attrium_annotate(attrium_program *program, const attrium_options *options);
/* As `attrium optimize`. Unless `remarks` is NULL, it gets a line for each change. */
attrium_error *attrium_optimize(attrium_program *program, const attrium_options *options, attrium_bytes *remarks);
/* As `attrium check`, for the text of a rules file. Unless `json` is NULL, it gets the findings. */
attrium_error *attrium_check(const attrium_program *program, const attrium_options *options, const char *rules,
                             bool *passed, attrium_bytes *json);

/* Writes bitcode if the path ends in ".bc", and text otherwise. The file is written whole or not at all. */
attrium_error *attrium_write(const attrium_program *program, const char *path);
attrium_error *attrium_to_bitcode(const attrium_program *program, attrium_bytes *bitcode);
attrium_error *attrium_to_text(const attrium_program *program, attrium_bytes *text);

/* ---- Facts ---- */

/* What is proved of a program. A fact holds in every execution that has no undefined behaviour.
 *
 * The functions are numbered from 0 in the order of the program, declarations too, and so are the arguments and the
 * instructions of each. A number that is too large is an error. */
typedef struct attrium_facts attrium_facts;

attrium_error *attrium_solve(const attrium_program *program, const attrium_options *options, attrium_facts **facts);
void attrium_facts_free(attrium_facts *facts);

typedef struct attrium_function_info {
  size_t argument_count;
  size_t instruction_count; /* 0 for a declaration */
  bool is_called;           /* False if it has a body and no execution calls it. */
} attrium_function_info;

attrium_error *attrium_function_count(const attrium_facts *facts, size_t *count);
/* The function with this symbol, or else the one definition whose demangled name matches. `*` and `?` are wildcards. */
attrium_error *attrium_find_function(const attrium_facts *facts, const char *name, size_t *function);
attrium_error *attrium_function_symbol(const attrium_facts *facts, size_t function, attrium_bytes *symbol);
attrium_error *attrium_describe_function(const attrium_facts *facts, size_t function, attrium_function_info *info);
/* The functions that it may call, and those that may call it, by name or through a pointer. */
attrium_error *attrium_callees(const attrium_facts *facts, size_t function, attrium_functions *callees);
attrium_error *attrium_callers(const attrium_facts *facts, size_t function, attrium_functions *callers);

/* A position is the number of an argument, or one of these. */
enum { ATTRIUM_FUNCTION = -1, ATTRIUM_RESULT = -2 };

/* Whether a position is known to have one of the attributes nounwind, noreturn, willreturn, norecurse, nosync, nofree,
 * readnone, readonly, writeonly, nocapture, noalias, nonnull, noundef and returned. */
attrium_error *attrium_has(const attrium_facts *facts, size_t function, int position, const char *attribute, bool *has);
/* All its attributes, as `attrium_annotate` would leave them and as the IR spells them, with spaces between. */
attrium_error *attrium_attributes(const attrium_facts *facts, size_t function, int position, attrium_bytes *text);

/* An argument, or the result of an instruction. */
typedef struct attrium_value {
  size_t function;
  size_t number;
  bool is_argument;
} attrium_value;

typedef struct attrium_range {
  int64_t signed_min, signed_max;
  uint64_t unsigned_min, unsigned_max;
} attrium_range;

/* An instruction as the IR spells it. */
attrium_error *attrium_instruction_text(const attrium_facts *facts, size_t function, size_t instruction,
                                        attrium_bytes *text);
/* False if an instruction never executes. */
attrium_error *attrium_is_live(const attrium_facts *facts, size_t function, size_t instruction, bool *is_live);
/* What holds an integer of at most 64 bits, unless it is poison, whenever an instruction of its function is to run. */
attrium_error *attrium_range_at(const attrium_facts *facts, attrium_value value, size_t instruction,
                                attrium_range *range);
/* False if two pointers never point into the same object. */
attrium_error *attrium_may_alias(const attrium_facts *facts, attrium_value first, attrium_value second, bool *may);

#ifdef __cplusplus
}
#endif

#endif
