/* Lists what is proved of each function of a program, and writes the program optimised.
 * Usage: facts OUTPUT INPUT... */
#include <attrium.h>
#include <stdio.h>
#include <stdlib.h>

static void must(attrium_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", attrium_error_message(error));
  attrium_error_free(error);
  exit(1);
}

static void print_symbol(const attrium_facts *facts, const char *before, size_t function) {
  attrium_bytes symbol;
  must(attrium_function_symbol(facts, function, &symbol));
  printf("%s%s", before, symbol.data);
  attrium_bytes_free(&symbol);
}

static void describe(const attrium_facts *facts, size_t function) {
  attrium_function_info info;
  must(attrium_describe_function(facts, function, &info));
  if (info.instruction_count == 0) return;

  attrium_bytes attributes;
  must(attrium_attributes(facts, function, ATTRIUM_FUNCTION, &attributes));
  print_symbol(facts, "", function);
  printf(": %s\n", attributes.data);
  attrium_bytes_free(&attributes);

  attrium_functions callees;
  must(attrium_callees(facts, function, &callees));
  for (size_t i = 0; i < callees.size; i++) {
    print_symbol(facts, "  calls ", callees.data[i]);
    puts("");
  }
  if (!callees.is_complete) puts("  calls unknown code");
  attrium_functions_free(&callees);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: facts OUTPUT INPUT...\n", stderr);
    return 2;
  }
  attrium_program *program;
  must(attrium_load((const char *const *)argv + 2, (size_t)argc - 2, &program));

  attrium_facts *facts;
  size_t count;
  must(attrium_solve(program, NULL, &facts));
  must(attrium_function_count(facts, &count));
  for (size_t function = 0; function < count; function++) describe(facts, function);
  attrium_facts_free(facts);

  must(attrium_optimize(program, NULL, NULL));
  must(attrium_write(program, argv[1]));
  attrium_program_free(program);
  return 0;
}
