//! The interpreter refutes a false claim of each kind, and lets the true ones be.

use attrium_oracle::interpret::{Claims, Tally, execute};

use crate::load;

const PRELUDE: &str = "
@g = global i32 0, align 4
@slot = global ptr null, align 8
declare void @unknown()
declare void @free(ptr)
declare ptr @malloc(i64)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)
declare ptr @map_code()
";

/// The name of the first fact that some execution refutes, when `claim` stands in place of the `?`.
fn refuted(code: &str, claim: &str) -> Option<&'static str> {
    let [given, annotated] =
        ["", claim].map(|claim| load(&format!("{PRELUDE}{}", code.replace('?', claim))).unwrap());
    let (claims, mut tally) = (Claims::written_in(&annotated), Tally::default());
    let found = (0..300).find_map(|seed| execute(&given, &claims, seed, &mut tally).err());
    found.map(|contradiction| contradiction.kind.1)
}

/// Code, a claim that is false of it, and one that is true.
const CASES: &[(&str, &str, &str)] = &[
    ("define void @f() ? { call void @unknown() ret void }", "nounwind", ""),
    ("define void @f() ? { call void @unknown() ret void }", "willreturn", ""),
    ("define void @f() ? { call void @unknown() ret void }", "norecurse", ""),
    ("define void @f() ? { ret void }", "noreturn", "nounwind willreturn norecurse memory(none)"),
    ("define void @f() ? { br label %l l: br label %l }", "mustprogress", "noreturn"),
    ("define void @f() ? { call void @f() ret void }", "willreturn", "noreturn"),
    ("define void @f() ? { fence acquire ret void }", "nosync", "nofree"),
    ("define void @f(ptr %p) ? { call void @free(ptr %p) ret void }", "nofree", "nounwind"),
    (
        "define void @f() ? { %p = call ptr @malloc(i64 4) call void @free(ptr %p) ret void }",
        "memory(none)",
        "nofree",
    ),
    (
        "define void @f() ? { store i32 1, ptr @g ret void }",
        "memory(argmem: write)",
        "memory(write, argmem: none)",
    ),
    ("define i32 @f(ptr %p) ? { %x = load i32, ptr %p ret i32 %x }", "memory(write)", "memory(argmem: read)"),
    (
        "define void @f(ptr ? %p) { store i32 1, ptr %p ret void }",
        "readonly",
        "writeonly nonnull align 4 noundef",
    ),
    ("define i32 @f(ptr ? %p) { %x = load i32, ptr %p ret i32 %x }", "writeonly", "readonly captures(none)"),
    ("define i32 @f(ptr ? %p) { %x = load i32, ptr %p ret i32 %x }", "readnone", "dereferenceable(4)"),
    (
        "define void @f(ptr ? %p) { store i32 1, ptr %p ret void }",
        "initializes((0, 8))",
        "initializes((0, 4))",
    ),
    ("define void @f(ptr ? %p) { store ptr %p, ptr @slot ret void }", "captures(address)", "readnone"),
    (
        "define i1 @f(ptr ? %p) { %c = icmp eq ptr %p, @g ret i1 %c }",
        "captures(address_is_null)",
        "captures(address)",
    ),
    (
        "define ptr @f(ptr ? %p) { ret ptr %p }",
        "captures(none)",
        "returned captures(ret: address, provenance)",
    ),
    ("define i32 @f(i32 ? %x) { %y = and i32 %x, 3 ret i32 %y }", "returned", ""),
    (
        "define void @f(ptr ? %p) { store i32 1, ptr %p call void @free(ptr %p) ret void }",
        "dereferenceable(4)",
        "nonnull",
    ),
    (
        "define void @f(ptr ? %p, ptr %q) { store i32 1, ptr %p store i32 2, ptr %q ret void }",
        "noalias",
        "nonnull",
    ),
    ("define ? ptr @f() { ret ptr @g }", "noalias", "nonnull noundef align 4 dereferenceable(4)"),
    ("define ? ptr @f() { ret ptr @g }", "align 8", ""),
    ("define ? ptr @f() { ret ptr @g }", "dereferenceable_or_null(5)", ""),
    (
        "define ? ptr @f() { %p = call ptr @malloc(i64 4) ret ptr %p }",
        "nonnull",
        "noalias dereferenceable_or_null(4)",
    ),
    (
        "define ? i32 @f(i32 noundef %x) { %y = add nsw i32 %x, 1 ret i32 %y }",
        "noundef",
        "range(i32 -2147483647, -2147483648)",
    ),
    ("define ? i32 @f() { %y = and i32 undef, 3 ret i32 %y }", "range(i32 0, 3)", "range(i32 0, 4)"),
    (
        "define ? double @f(double %x) { %y = fmul double %x, %x ret double %y }",
        "nofpclass(nan)",
        "nofpclass(nnorm)",
    ),
    ("define weak void @f() ? { ret void } define void @h() { call void @f() ret void }", "nounwind", ""),
    (
        "define ? i32 @f() { %r = call i32 @_setjmp(ptr @slot) %c = icmp eq i32 %r, 0 br i1 %c, label %a, label %b
         a: call void @longjmp(ptr @slot, i32 3) unreachable b: ret i32 %r }",
        "range(i32 0, 3)",
        "range(i32 3, 4)",
    ),
    (
        "define internal void @w(ptr ? %p) { store i32 1, ptr %p call void @longjmp(ptr @slot, i32 1) ret void }
         define i32 @f() { %p = call ptr @malloc(i64 4) %r = call i32 @_setjmp(ptr @slot) %c = icmp eq i32 %r, 0
         br i1 %c, label %a, label %b a: call void @w(ptr %p) unreachable b: %x = load i32, ptr %p ret i32 %x }",
        "noalias",
        "captures(none) initializes((0, 4))",
    ),
    (
        "define ? i32 @z() { ret i32 0 } define i32 @f() { %r = musttail call i32 @z() ret i32 %r }",
        "range(i32 0, 1)",
        "range(i32 0, 2)",
    ),
    (
        "define tailcc i32 @z(i32 ? %x) { ret i32 %x }
         define tailcc i32 @f() { %r = tail call tailcc i32 @z(i32 1) ret i32 %r }",
        "returned",
        "",
    ),
    (
        "define internal ? ptr @m() { %p = call ptr @malloc(i64 4) store i32 1, ptr %p ret ptr %p }
         define void @f() { %p = call ptr @m() call void @free(ptr %p) ret void }",
        "dereferenceable(4)",
        "nonnull",
    ),
    ("define void @f(ptr ? %p) null_pointer_is_valid { store i32 1, ptr %p ret void }", "nonnull", "writeonly"),
    (
        r#"define ? i32 @f() "no-builtins" { %x = load i32, ptr inttoptr (i64 520 to ptr) ret i32 %x }"#,
        "range(i32 0, 1)",
        "noundef",
    ),
    (
        r#"@v = internal global i32 1, section "s" @__start_s = external global [0 x i8]
         define ? i32 @f() { store i32 2, ptr @__start_s %x = load i32, ptr @v ret i32 %x }"#,
        "range(i32 1, 2)",
        "range(i32 2, 3)",
    ),
    (
        "define internal void @c(i32 ? %x) { ret void } define void @f() { %p = call ptr @map_code()
         %b = load i64, ptr @c, align 1 store i64 %b, ptr %p, align 1 call void %p(i32 2) ret void }",
        "range(i32 1, 2)",
        "range(i32 2, 3)",
    ),
    (
        r#"@a$b = internal global i32 1 define ? i32 @f() { store i32 1, ptr @a$b
         call void asm sideeffect "incl a$$b(%rip)", "~{memory}"() %x = load i32, ptr @a$b ret i32 %x }"#,
        "range(i32 1, 2)",
        "range(i32 2, 3)",
    ),
];

#[test]
fn false_claims_are_refuted_and_true_ones_are_not() {
    for &(code, false_claim, true_claim) in CASES {
        assert_eq!(refuted(code, false_claim), false_claim.split(['(', ' ']).next(), "{false_claim}: {code}");
        assert_eq!(refuted(code, true_claim), None, "{true_claim}: {code}");
    }
}
