//! `--all`, baselines, sets of a rules file, `@public`, `calls` and `unused`, on programs written to mislead them.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{TempDir, pipe, tempdir};

struct Project(TempDir);

impl Project {
    /// One C or C++ file with a compilation database.
    fn new(file: &str, source: &str) -> Self {
        let project = Self(tempdir().unwrap());
        let entry = json!([{"directory": project.0.path(), "file": file, "command": format!("clang-22 -O2 -c {file}")}]);
        project.write("compile_commands.json", &entry.to_string());
        project.write(file, source);
        project
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The exit status, and all that is printed.
    fn run(&self, arguments: &str) -> (i32, String, String) {
        let mut attrium = Command::new(env!("CARGO_BIN_EXE_attrium"));
        attrium.args(arguments.split(' ')).arg("compile_commands.json").current_dir(self.0.path());
        let output = pipe(&mut attrium, b"");
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    }

    fn json(&self, arguments: &str) -> Value {
        let (_, printed, said) = self.run(&format!("{arguments} --format json"));
        serde_json::from_str(&printed).unwrap_or_else(|_| panic!("{said}"))
    }
}

fn each(list: &Value, part: impl Fn(&Value) -> Value) -> Value {
    list.as_array().unwrap().iter().map(part).collect()
}

#[test]
fn all_lists_each_place_in_the_users_code_once() {
    let project = Project::new(
        "a.cpp",
        "#include <algorithm>
        #include <cstdlib>
        void *kept; void elsewhere();
        static void grow() { kept = realloc(kept, 9); }
        void step(int *all, int n) { grow(); grow();
          std::for_each(all, all + n, [](int each) {
            kept = new int(each); });
          elsewhere();
          void *(*const make[])(size_t) = {malloc, valloc}; kept = make[n & 1](8); }",
    );
    let sarif: Value = serde_json::from_str(
        &project.run("check --function step --never-calls @alloc --all --format sarif").1,
    )
    .unwrap();
    let results = &sarif["runs"][0]["results"];
    let place = |it: &Value| {
        json!([it["locations"][0]["physicalLocation"]["region"]["startLine"], it["properties"]["verdict"]])
    };
    assert_eq!(
        each(results, place),
        json!([[4, "broken"], [7, "broken"], [8, "undecided"], [9, "broken"], [9, "broken"]])
    );
    let findings = project.json("check --function step --never-calls @alloc --all");
    assert_eq!(
        each(results, |it| it["partialFingerprints"]["attrium/v1"].clone()),
        each(&findings["results"], |it| it["fingerprint"].clone())
    );
}

#[test]
fn a_baseline_excuses_what_it_knows_and_nothing_else() {
    const KNOWN: &str = "#include <stdlib.h>
        void *kept; void elsewhere(void); static void bye(void) { /*bye*/ }
        static void helper(int n) { kept = malloc(n); /*helper*/ }
        static int order(const void *a, const void *b) { /*order*/ return 0; }
        static int walk(int n) { return n ? walk(n - 1) /*walk*/ : 0; }
        void step(int n) { helper(n); elsewhere(); qsort(kept, 2, 2, order); atexit(bye); if (walk(n) || n) exit(1); /*step*/ }
        void step_too(int n) { /*too*/ }";
    const GATE: &str =
        "check --function step* --never-calls @alloc --never-calls @recursion --baseline known.txt";
    let project = Project::new("a.c", KNOWN);
    assert_eq!(project.run(GATE).0, 2);
    assert_eq!(project.run(&format!("{GATE} --update-baseline")).0, 0);
    let known = project.read("known.txt");
    assert!(known.starts_with("attrium-baseline 1\n") && known.lines().skip(1).is_sorted(), "{known}");
    assert!(known.contains(":1 step: never calls @alloc: in helper: malloc\n"), "{known}");

    project.write("a.c", &KNOWN.replace('\n', "\n\n  "));
    project.write("known.txt", &format!("\u{feff}{}", known.replace('\n', "\r\n")));
    assert_eq!(project.run(GATE).0, 0);
    for (place, new) in [
        ("helper", "kept = malloc(n);"),
        ("step", "kept = malloc(n);"),
        ("order", "kept = malloc(1);"),
        ("bye", "kept = malloc(1);"),
        ("walk", "* walk(n / 2)"),
        ("too", "helper(n);"),
    ] {
        project.write("a.c", &KNOWN.replace(&format!("/*{place}*/"), new));
        assert_eq!(project.run(GATE).0, 1, "{place}");
    }

    project.write("a.c", &KNOWN.replace("kept = malloc(n);", ""));
    let findings = project.json(GATE);
    assert!(
        findings["passed"] == true && findings["stale"].to_string().contains("in helper: malloc"),
        "{findings}"
    );
    assert_eq!(
        project.run("check --function gone --never-calls @alloc --baseline known.txt --update-baseline").0,
        1
    );
    let (code, _, said) =
        project.run("check --function step --never-calls @alloc --baseline a.c --update-baseline");
    assert!(
        code == 1 && said.contains("expected `attrium-baseline 1`") && project.read("a.c").contains("step"),
        "{said}"
    );
}

#[test]
fn a_rules_file_defines_sets_and_has_a_key_for_each_flag() {
    let project = Project::new(
        "a.c",
        "#include <stdio.h>
        #include <stdlib.h>
        void log_line(void) {}
        void logs(void) { log_line(); }
        char *asks(void) { return getenv(\"A\"); }
        static int helper(void) { return 1; }
        __attribute__((visibility(\"hidden\"))) int internal(void) { return puts(\"\"); }
        int computes(void) { return helper(); }",
    );
    let sets = "[sets]\nlogging = 'log_*'\noutside = ['@logging', '@environment']\n";
    project.write(
        "rules.toml",
        &format!("{sets}[[rule]]\nfunction = '@public'\nnever-calls = '@outside'\nall = true"),
    );
    let verdict = |it: &Value| json!([it["function"], it["verdict"]]);
    let expected =
        json!([["log_line", "holds"], ["logs", "broken"], ["asks", "broken"], ["computes", "holds"]]);
    assert_eq!(each(&project.json("check --rules rules.toml")["results"], verdict), expected);
    assert_eq!(project.run("check --rules rules.toml --allow @outside").0, 0);
    project.write(
        "rules.toml",
        &format!("baseline = 'known.txt'\n{sets}[[rule]]\nfunction = 'asks'\nnever-calls = '@outside'"),
    );
    assert_eq!(
        (
            project.run("check --rules rules.toml --update-baseline").0,
            project.run("check --rules rules.toml").0
        ),
        (0, 0)
    );
    project.write("rules.toml", "[sets]\nalloc = 'f'");
    assert!(
        project
            .run("check --rules rules.toml")
            .2
            .contains("rules.toml:2:9: error: there already is a set `@alloc`")
    );
    let units = &project.json("analyze --sets")["units"][0]["sets"];
    assert_eq!([&units["@environment"], &units["@io"], &units["@network"]], ["broken", "broken", "holds"]);
}

#[test]
fn calls_tells_a_known_way_from_a_doubt_and_from_none() {
    let project = Project::new(
        "a.c",
        "void elsewhere(void); int sink;
        void vulnerable(void) { sink++; }
        static void harmless(void) {}
        static void (*const table[])(void) = {harmless, vulnerable};
        void direct(void) { vulnerable(); }
        void indirect(int n) { table[n & 1](); }
        void blind(void) { elsewhere(); }
        void clear(void) { harmless(); }",
    );
    let calls = project.json("calls --to vulnerable");
    let expected = json!([
        ["direct", "yes"],
        ["indirect", "possibly"],
        ["blind", "unknown"],
        ["vulnerable", "no"],
        ["clear", "no"]
    ]);
    assert_eq!(each(&calls["results"], |it| json!([it["function"], it["reaches"]])), expected);
    assert_eq!(each(&calls["callers"], |it| it["function"].clone()), json!(["direct", "indirect"]));
    let (code, _, said) = project.run("calls --to vulnerabel");
    assert!(code == 2 && said.contains("did you mean `vulnerable`"), "{said}");
}

#[test]
fn unused_lists_no_function_that_may_run() {
    let project = Project::new(
        "a.cpp",
        "#include <csignal>
        #include <cstdlib>
        #include <pthread.h>
        volatile int sink; void keep(void (*)());
        __attribute__((constructor)) void early() { sink++; }
        void at_exit() { sink++; } void on_signal(int) { sink++; } void handed_out() { sink++; }
        void *on_thread(void *) { return 0; } int order(const void *, const void *) { return 0; }
        extern \"C\" void from_assembly() { sink++; } extern \"C\" void aliased() { sink++; }
        void alias() __attribute__((alias(\"aliased\")));
        void cleans(int *) { sink++; } __attribute__((always_inline)) void melted() { sink++; }
        struct Global { Global() { sink++; } ~Global() { sink++; } } global;
        struct Error { ~Error() { sink++; } };
        template <class T> void generic() { sink++; }
        void orphan_leaf() { sink++; }
        void orphan(int n) { orphan_leaf(); generic<char>(); if (n) orphan(n - 1); }
        int main(int count, char **words) {
          pthread_t thread; __attribute__((cleanup(cleans))) int guard;
          atexit(at_exit); signal(2, on_signal); keep(handed_out); pthread_create(&thread, 0, on_thread, 0);
          qsort(words, count, 8, order); asm(\"call from_assembly\"); alias(); melted(); generic<int>();
          try { throw Error(); } catch (...) {}
        }",
    );
    let unused = project.json("unused --closed-world");
    assert_eq!(
        each(&unused["files"][0]["functions"], |it| it["demangled"].clone()),
        json!(["orphan_leaf()", "orphan(int)"])
    );
}
