//! `attrium optimize`: its remarks and its options.

use crate::support::Sandbox;

const PROGRAM: &str = r#"
define i32 @"odd\0Aname"(i32 %x) !dbg !3 {
  %y = add i32 %x, 1, !dbg !4
  ret i32 %y
}
define i32 @main() {
  %r = call i32 @"odd\0Aname"(i32 41)
  ret i32 %r
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "odd", file: !2, line: 2, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 3, scope: !3)
"#;

#[test]
fn remarks_say_what_was_done_and_where() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    sandbox
        .attrium("optimize a.ll -o - --closed-world --remarks --stats")
        .prints(&["ret i32 42", "not call"])
        .exits(
            0,
            &[
                "a.c:2: @odd\\nname: argument 1 is always 41 [constants]\n",
                "a.c:3: @odd\\nname: the result of `add` is always 42 [constants]\n",
                "\n@main: removed a call that has no effect [dead-calls]\n",
                "rewrites-dead-calls: 1\n",
            ],
        );
    sandbox.attrium("optimize a.ll -o -").prints(&["add i32 %x, 1"]).exits(0, &["not ["]);
}

#[test]
fn a_rewrite_can_be_disabled_by_name() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    sandbox
        .attrium("optimize a.ll -o - --closed-world --disable dead-calls")
        .prints(&["call void", "ret i32 42"]);
    sandbox.attrium("optimize a.ll -o - --disable nothing").exits(2, &["the rewrites are constants, "]);
}
