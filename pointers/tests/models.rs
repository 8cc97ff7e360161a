//! The format of model files, and where a model applies.

use attrium_frontend::text;
use attrium_ir::{AttrKind, AttrListId, Module};
use attrium_program::models::{Activities, Library, Models};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(source: &str) -> Module {
    text::parse("case", source.as_bytes()).unwrap()
}

/// What the models add at each direct call in `@f`.
fn added(module: &Module, models: &Models) -> Vec<AttrListId> {
    let (library, f) = (Library::bind(module, models), module.find_global("f").unwrap());
    let calls = module[f].body().unwrap().calls();
    calls.filter_map(|(_, call)| Some(library.attributes_at(f, &call, call.callee.as_global()?))).collect()
}

fn applies(declarations: &str, caller: &str, call: &str) -> bool {
    let module =
        parse(&format!("{declarations}\ndefine void @f(ptr %p) {caller} {{\n {call}\n ret void\n}}"));
    added(&module, &Models::builtin())[0] != AttrListId::EMPTY
}

fn points_to(module: &attrium_ir::Module, models: &Models) -> attrium_program::points_to::PointsTo {
    let contracts = Default::default();
    attrium_pointers::solve(
        &attrium_program::Program::new(module, Library::bind(module, models), &contracts),
        false,
    )
}

#[test]
fn a_standard_model_applies_only_to_the_standard_function() {
    let (strlen, call) = ("declare i64 @strlen(ptr)", "call i64 @strlen(ptr %p)");
    assert!(applies(strlen, "", call));
    assert!(applies(strlen, r#""no-builtin-strcmp""#, call));
    assert!(!applies(strlen, r#""no-builtin-strlen""#, call));
    assert!(!applies(strlen, r#""no-builtins""#, call));
    assert!(!applies(strlen, "", &format!("{call} nobuiltin")));
    assert!(!applies(&format!("{strlen} nobuiltin"), "", call));
    assert!(applies(&format!("{strlen} nobuiltin"), "", &format!("{call} builtin")));
    assert!(!applies(strlen, "", "call i64 @strlen(ptr %p, ptr %p)"));
    assert!(!applies("declare i32 @strlen(ptr)", "", "call i32 @strlen(ptr %p)"));
    assert!(!applies("define weak i64 @strlen(ptr %p) { ret i64 0 }", "", call));
    assert!(!applies("declare double @sin(double)", "strictfp", "call double @sin(double 1.0) strictfp"));
}

#[test]
fn a_model_gives_way_where_the_library_would_call_the_program() {
    let (strdup, call) = ("declare ptr @strdup(ptr)\n", "call ptr @strdup(ptr %p)");
    assert!(applies(&format!("{strdup} define internal ptr @malloc(i64 %n) {{ ret ptr null }}"), "", call));
    assert!(!applies(&format!("{strdup} define ptr @malloc(i64 %n) {{ ret ptr null }}"), "", call));
    let (sprintf, call) =
        ("declare i32 @sprintf(ptr, ptr, ...)\n", "call i32 (ptr, ptr, ...) @sprintf(ptr %p, ptr %p)");
    assert!(applies(sprintf, "", call));
    assert!(!applies(&format!("{sprintf} declare void @register_printf_specifier()"), "", call));
}

#[test]
fn one_indirect_call_without_builtins_withdraws_the_model_from_all() {
    for (caller, site, holds) in [("", "", true), ("", "nobuiltin", false), (r#""no-builtins""#, "", false)] {
        let module = parse(&format!(
            "declare void @free(ptr) define void @f(ptr %p) {caller} {{ call void %p() {site} ret void }}"
        ));
        let library = Library::bind(&module, &Models::builtin());
        assert_eq!(library.attributes(module.find_global("free").unwrap()) != AttrListId::EMPTY, holds);
    }
}

#[test]
fn attributes_mean_what_they_mean_in_llvm() {
    let (param, result) =
        ("nonnull readonly captures(address, ret: address, provenance)", "noundef nofpclass(nan pinf)");
    let function = "nounwind memory(read, argmem: readwrite)";
    let mut models = Models::builtin();
    let file = format!(
        "attrium-models 1\nlet $p = ptr {param} # a comment\ng|h($p align(8), ...)\n  -> fp {result}: {function}"
    );
    models.add("own", &file).unwrap();
    let module = parse(&format!(
        "declare float @h(ptr, ...)
         declare {result} float @same(ptr {param} align 8, ...) {function}
         define void @f(ptr %p) \"no-builtins\" {{ call float (ptr, ...) @h(ptr %p) ret void }}"
    ));
    assert_eq!(
        added(&module, &models),
        [module[module.find_global("same").unwrap()].function().unwrap().attributes]
    );
}

#[test]
fn a_later_model_wins_and_its_flows_are_followed() {
    let mut models = Models::builtin();
    models.add("own", "attrium-models 1\nstrlen(ptr) -> size: nosync\n*_take(size) -> ptr: returns(zeroed) does(allocate, io)").unwrap();
    let module = parse(
        "declare i64 @strlen(ptr)
         declare ptr @pool_take(i64)
         define void @f() { %p = call ptr @pool_take(i64 4) %v = load i32, ptr %p call i64 @strlen(ptr null) ret void }",
    );
    let strlen = module.pools.attr_set(module.pools.attr_list(added(&module, &models)[1]).function);
    assert!(strlen.has(AttrKind::NoSync) && !strlen.has(AttrKind::NoUnwind));
    let library = Library::bind(&module, &models);
    let activities = |name| library.activities(module.find_global(name).unwrap());
    assert_eq!(
        (activities("pool_take"), activities("f")),
        (Some(Activities::ALLOCATE | Activities::IO), None)
    );
    assert_eq!(points_to(&module, &models).cell_count(), 1);
    assert_eq!(points_to(&module, &Models::none()).cell_count(), 0);
}

#[test]
fn choices_inside_a_name_spell_a_family() {
    let mut models = Models::none();
    models.add("own", "attrium-models 1\nlet $end = |f|_(r|l)\n(sin|cos)($end)|(|k_)tan*(fp) -> fp").unwrap();
    for name in ["sin", "cosf", "sin_r", "cos_l", "tan", "k_tanh"] {
        assert!(models.has(name.as_bytes()), "{name}");
    }
    for name in ["", "f", "sin_", "sincos", "k_sin"] {
        assert!(!models.has(name.as_bytes()), "{name}");
    }
}

#[test]
fn a_mistake_is_located_and_adds_nothing() {
    let error = |text: &str| Models::none().add("own", text).unwrap_err().to_string();
    assert_eq!(error(""), "own:1:1: expected `attrium-models 1`, found the end of the entry");
    assert_eq!(
        error("attrium-models 3"),
        "own:1:16: expected version 1 or 2, the only ones that this release reads, found `3`"
    );
    for (entry, message) in [
        ("f(char)", "2:3: expected a type, found `char`"),
        ("f(int nonnull)", "2:7: `nonnull` does not apply here"),
        ("f(ptr align(3))", "2:13: expected a power of two up to 2^32, found `3`"),
        ("f(ptr", "2:6: expected a parameter's attribute, `,` or `)`, found the end of the entry"),
        ("f() nounwind", "2:5: expected `:` before the function's properties, found `nounwind`"),
        ("f():\n  pure", "3:3: `pure` is no property of a function"),
        ("f(int): inspects(0)", "2:18: expected the position of a `ptr` parameter, found `0`"),
        ("f(): returns(new)", "2:6: `returns` needs a result of type `ptr`"),
        ("f g()", "2:3: expected `(`, found `g`"),
        ("f|()", "2:3: expected a function's name, found `(`"),
        ("f(a|b", "2:6: expected `)`, found the end of the entry"),
        ("f(): $leaf", "2:6: no `let` defines `$leaf`"),
        ("f(): memory(argmem: read, none)", "2:27: expected a kind of memory, found `none`"),
    ] {
        assert_eq!(error(&format!("attrium-models 1\n{entry}")), format!("own:{message}"));
    }
    let doubling = format!("attrium-models 1\nlet $a = nofree\n{}", "let $a = $a $a\n".repeat(60));
    assert!(error(&doubling).ends_with("the entry has more than 65536 tokens"));

    assert!(
        error(&format!("attrium-models 1\nf{}()", "(a|b)".repeat(17))).ends_with("more than 65536 names")
    );
    assert!(error(&format!("attrium-models 1\nf{}", "(a|".repeat(9999))).ends_with("more than 32 deep"));

    let mut models = Models::none();
    models.add("own", "attrium-models 1\ng(): nounwind\nh(").unwrap_err();
    let module = parse("declare void @g() define void @f() { call void @g() ret void }");
    assert_eq!(added(&module, &models), [AttrListId::EMPTY]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_table_is_read_or_refused_at_a_line_that_it_has(at: prop::sample::Index, cut in 0..9usize, put in "[(),:|=$é0 \n]{0,3}") {
        let mut table = include_str!("../../program/src/models/builtin/cxx.models").to_owned();
        let at = at.index(table.len() - cut);
        table.replace_range(at..at + cut, &put);
        if let Err(error) = Models::none().add("own", &table) {
            prop_assert!(error.column <= table.lines().nth(error.line - 1).unwrap().chars().count() + 1);
        }
    }
}

#[test]
fn the_example_in_the_manual_is_read() {
    let manual = include_str!("../../docs/reference/models.md");
    Models::none().add("manual", manual.split("```").nth(1).unwrap()).unwrap();
}

#[test]
fn a_name_that_c_does_not_reserve_needs_the_declaration_of_glibc() {
    let call = "call i32 @link(ptr %p, ptr %p)";
    let declared = |system: &str, attributes: &str| {
        format!("target triple = \"x86_64-pc-{system}\"\ndeclare i32 @link(ptr, ptr) {attributes}")
    };
    assert!(applies(&declared("linux-gnu", r#"nounwind "target-cpu"="x86-64""#), "", call));
    assert!(!applies(&declared("linux-gnu", r#""target-cpu"="x86-64""#), "", call));
    assert!(applies(&declared("linux-musl", r#""target-cpu"="x86-64""#), "", call));
    assert!(applies(&declared("linux-gnu", ""), "", call));
}

#[test]
fn operator_new_is_given_no_more_than_clang_gave_it() {
    let new = r#"declare ptr @_Znwm(i64) nobuiltin "target-cpu"="x86-64""#;
    assert!(!applies(new, "", "call ptr @_Znwm(i64 4) builtin"));
    let module =
        parse(&format!("{new} define void @f() {{ call noalias ptr @_Znwm(i64 4) builtin ret void }}"));
    let result = module.pools.attr_set(module.pools.attr_list(added(&module, &Models::builtin())[0]).ret);
    assert!(result.has(AttrKind::NoAlias) && !result.has(AttrKind::NonNull));
}

#[test]
fn every_kind_of_line_end_is_read() {
    let module = parse("declare void @tick() define void @f() { call void @tick() ret void }");
    for end in ["\n", "\r\n", "\r"] {
        let mut models = Models::none();
        models
            .add("own", &["attrium-models 1", "# A timer.", "tick():", "  nounwind", ""].join(end))
            .unwrap();
        assert_ne!(added(&module, &models), [AttrListId::EMPTY], "{end:?}");
        let text = ["attrium-models 1", "", "f(char)"].join(end);
        let error = models.add("own", &text).unwrap_err();
        assert_eq!((error.line, &text[error.offset_in(&text)..]), (3, "char)"));
    }
}

#[test]
fn a_model_of_the_user_that_fits_no_signature_is_reported() {
    let module = parse("declare void @tick(i64) declare void @tock(i64) declare i8 @strlen()");
    let mut models = Models::builtin();
    models.add("own", "attrium-models 1\ntock(i64)\ntick|tock|absent(i32): nounwind").unwrap();
    let misfits: Vec<String> = models.misfits(&module).iter().map(ToString::to_string).collect();
    assert_eq!(
        misfits,
        ["own:3:1: the model of `tick` is not used: its signature does not fit the program's declaration"]
    );
}
