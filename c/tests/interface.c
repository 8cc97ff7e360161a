/* Calls every function of the header, rightly and wrongly. It is built with AddressSanitizer, which finds leaks. */
#undef NDEBUG
#include <assert.h>
#include <attrium.h>
#include <stdio.h>
#include <string.h>

static const char SOURCE[] =
    "declare void @hook(ptr)\n"
    "declare i64 @strlen(ptr)\n"
    "define internal i32 @low(i32 %x, ptr %unused) {\n"
    "  %bits = and i32 %x, 7\n"
    "  %never = icmp ugt i32 %bits, 7\n"
    "  br i1 %never, label %dead, label %end\n"
    "dead:\n"
    "  ret i32 99\n"
    "end:\n"
    "  ret i32 %bits\n"
    "}\n"
    "define i32 @main(i32 %n) {\n"
    "  %a = alloca i32\n"
    "  %b = alloca i32\n"
    "  call void @hook(ptr %a)\n"
    "  %r = call i32 @low(i32 %n, ptr %b)\n"
    "  ret i32 %r\n"
    "}\n";

static void ok(attrium_error *error) {
  if (error) fprintf(stderr, "%s\n", attrium_error_message(error));
  assert(!error);
}

static void fails(attrium_error *error, attrium_error_kind kind, const char *words) {
  assert(error && attrium_error_get_kind(error) == kind && strstr(attrium_error_message(error), words));
  attrium_error_free(error);
}

/* Frees the text too. */
static bool has(attrium_bytes *text, const char *words) {
  bool found = strlen(text->data) == text->size && strstr(text->data, words);
  attrium_bytes_free(text);
  return found;
}

static void queries(const attrium_facts *facts) {
  size_t count, low, entry;
  attrium_bytes text;
  attrium_functions list;
  attrium_function_info info;
  attrium_range range;
  bool answer;

  ok(attrium_function_count(facts, &count));
  ok(attrium_find_function(facts, "lo?", &low));
  ok(attrium_find_function(facts, "main", &entry));
  assert(count == 4 && low == 2 && entry == 3);
  fails(attrium_find_function(facts, "mian", &count), ATTRIUM_ERROR_NAME, "main");
  ok(attrium_function_symbol(facts, low, &text));
  assert(has(&text, "low"));
  ok(attrium_describe_function(facts, low, &info));
  assert(info.argument_count == 2 && info.instruction_count == 5 && info.is_called);
  fails(attrium_describe_function(facts, 4, &info), ATTRIUM_ERROR_USAGE, "no function 4");

  ok(attrium_callers(facts, low, &list));
  assert(list.size == 1 && list.data[0] == entry && list.is_complete);
  attrium_functions_free(&list);
  ok(attrium_callees(facts, entry, &list));
  assert(list.size == 2 && list.data[1] == low && list.is_complete);
  attrium_functions_free(&list);
  attrium_functions_free(&list);

  ok(attrium_has(facts, entry, ATTRIUM_FUNCTION, "nounwind", &answer));
  assert(answer); /* By the model of `hook` */
  ok(attrium_has(facts, low, 1, "nocapture", &answer));
  assert(answer);
  ok(attrium_has(facts, low, ATTRIUM_RESULT, "nonnull", &answer));
  assert(!answer);
  fails(attrium_has(facts, low, 2, "nonnull", &answer), ATTRIUM_ERROR_USAGE, "no argument 2");
  fails(attrium_has(facts, low, -3, "nonnull", &answer), ATTRIUM_ERROR_USAGE, "no position -3");
  fails(attrium_has(facts, low, 0, "fast", &answer), ATTRIUM_ERROR_NAME, "nounwind");
  ok(attrium_attributes(facts, low, ATTRIUM_RESULT, &text));
  assert(has(&text, "range(i32 0, 8)"));

  ok(attrium_instruction_text(facts, low, 3, &text));
  assert(has(&text, "ret i32 99"));
  ok(attrium_is_live(facts, low, 3, &answer));
  assert(!answer);
  fails(attrium_is_live(facts, low, (size_t)-1, &answer), ATTRIUM_ERROR_USAGE, "no instruction");
  ok(attrium_range_at(facts, (attrium_value){low, 0, false}, 4, &range));
  assert(range.signed_min == 0 && range.signed_max == 7 && range.unsigned_min == 0 && range.unsigned_max == 7);
  attrium_value a = {entry, 0, false}, b = {entry, 1, false}, unused = {low, 1, true};
  fails(attrium_range_at(facts, a, 1, &range), ATTRIUM_ERROR_USAGE, "no integer");
  ok(attrium_may_alias(facts, a, unused, &answer));
  assert(!answer);
  ok(attrium_may_alias(facts, b, unused, &answer));
  assert(answer);
}

int main(void) {
  attrium_program *program = NULL, *again;
  attrium_facts *facts;
  attrium_bytes text;
  const char *absent = "absent\xff.ll", *strlen_name = "strlen", *nobody = "nobody";
  bool passed;

  assert(strchr(attrium_version(), '.'));
  fails(attrium_load(&absent, 1, &program), ATTRIUM_ERROR_IO, "absent");
  fails(attrium_load(NULL, 0, &program), ATTRIUM_ERROR_USAGE, "no input");
  fails(attrium_load(NULL, 1, &program), ATTRIUM_ERROR_USAGE, "NULL");
  fails(attrium_load_bytes("bad.ll", "\noops", 5, &program), ATTRIUM_ERROR_INVALID, "bad.ll:2:1");
  fails(attrium_load_bytes("a.ll", SOURCE, strlen(SOURCE), NULL), ATTRIUM_ERROR_USAGE, "NULL");
  fails(attrium_annotate(program, NULL), ATTRIUM_ERROR_USAGE, "the program is NULL");
  ok(attrium_load_bytes("a.ll", SOURCE, strlen(SOURCE), &program));

  attrium_options *options = attrium_options_new();
  ok(attrium_options_add_models(options, "m", "attrium-models 1\nhook(ptr): nounwind"));
  fails(attrium_options_add_models(options, "m", "nonsense"), ATTRIUM_ERROR_INVALID, "m:1");
  ok(attrium_options_skip(options, "nosync"));
  fails(attrium_options_skip(options, "nothing"), ATTRIUM_ERROR_NAME, "nosync");
  ok(attrium_options_disable(options, "unused-arguments"));
  fails(attrium_options_disable(options, "\xff"), ATTRIUM_ERROR_USAGE, "UTF-8");
  ok(attrium_options_assume_types(options));

  ok(attrium_solve(program, options, &facts));
  queries(facts);
  fails(attrium_optimize(program, options, NULL), ATTRIUM_ERROR_USAGE, "free the facts");
  attrium_facts_free(facts);

  const char *rules = "version = 1\n[[rule]]\nfunction = 'main'\nrequire = 'nounwind'";
  ok(attrium_check(program, options, rules, &passed, NULL));
  assert(passed);
  ok(attrium_check(program, NULL, rules, &passed, &text));
  assert(!passed && has(&text, "\"verdict\":\"undecided\""));

  fails(attrium_close_world(program, &nobody, 1), ATTRIUM_ERROR_NAME, "nobody");
  ok(attrium_close_world(program, NULL, 0));
  ok(attrium_define_elsewhere(program, &strlen_name, 1));
  ok(attrium_annotate(program, options));
  ok(attrium_to_text(program, &text));
  assert(strstr(text.data, "nobuiltin") && !strstr(text.data, "nosync") && has(&text, "memory(none)"));
  ok(attrium_optimize(program, options, &text));
  assert(!strstr(text.data, "[unused-arguments]") && has(&text, "[dead-blocks]"));
  fails(attrium_write(program, "no/such/directory.bc"), ATTRIUM_ERROR_IO, "directory.bc");
  ok(attrium_to_bitcode(program, &text));
  ok(attrium_load_bytes("b.bc", text.data, text.size, &again));
  attrium_bytes_free(&text);
  attrium_program_free(program);
  attrium_options_free(options);

  /* The facts outlive their program. */
  ok(attrium_solve(again, NULL, &facts));
  attrium_program_free(again);
  ok(attrium_function_symbol(facts, 0, &text));
  assert(has(&text, "hook"));
  attrium_facts_free(facts);

  attrium_facts_free(NULL);
  attrium_program_free(NULL);
  attrium_options_free(NULL);
  attrium_error_free(NULL);
  attrium_bytes_free(NULL);
  puts("done");
}
