//! The variables, declarations and metadata that generated code may name.

use fastrand::Rng;

use super::{Plan, RECORD, pick};

const TARGET: &str = r#"target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
"#;

const FIXED: &str = "\
@int_array = internal global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 4
@int_lookup = internal constant [4 x i32] [i32 3, i32 0, i32 7, i32 5], align 4
@int_missing = extern_weak global i32, align 4
@int_source = internal global ptr @int_lookup, align 8
@int_plain = internal global i32 3, align 4
@int$named = internal global i32 3, align 4
@__start_ints = external global [0 x i8], align 4 ; @int_placed
@__start_code = external global [0 x i8], align 1
@shown = global i32 0, align 4
@armed = internal global i1 false, align 1
@record_extern = external global %Record, align 8
@typeinfo = external constant i32, align 8
declare i32 @__gxx_personality_v0(...)
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare ptr @memcpy(ptr, ptr, i64)
declare ptr @memchr(ptr, i32, i64)
declare void @abort()
declare void @exit(i32)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32) noreturn
declare ptr @map_code()
declare void @throw() noreturn
declare void @barrier() convergent nounwind
declare ptr @identity(ptr returned) nounwind willreturn memory(none)
!0 = !{}
!1 = !{i32 0, i32 6}
!2 = !{i64 8}";

/// Attributes for an unknown function, and for its pointer argument.
fn promises(rng: &mut Rng) -> (String, &'static str) {
    let mut function = String::new();
    if rng.u8(..3) != 0 {
        for attribute in ["nounwind", "willreturn", "nofree", "nosync", "nocallback", "mustprogress"] {
            if rng.u8(..3) != 0 {
                function = function + " " + attribute;
            }
        }
        function += pick(
            rng,
            &[
                "",
                "",
                "",
                " memory(none)",
                " memory(read)",
                " memory(argmem: readwrite)",
                " memory(argmem: read)",
                " memory(write)",
            ],
        );
    }
    let pointer = [
        "",
        "",
        "",
        "captures(none)",
        "readonly",
        "readonly captures(none)",
        "captures(address)",
        "captures(ret: address, provenance)",
        "nonnull",
        "nonnull noundef",
        "writeonly",
    ];
    (function, pick(rng, &pointer))
}

/// A function of the callbacks' signature.
pub fn any_callback(plan: &Plan, rng: &mut Rng) -> String {
    let own: Vec<_> =
        plan.functions.iter().filter(|function| function.name.starts_with("callback")).collect();
    let chosen = rng.choice(own).filter(|_| rng.u8(..10) != 0);
    format!("@{}", chosen.unwrap_or(&plan.callback).name)
}

fn optional_lines(plan: &Plan, rng: &mut Rng) -> Vec<String> {
    let mut lines: Vec<String> = FIXED.lines().map(String::from).collect();
    let linkage = |rng: &mut Rng, index| match index {
        0 => "internal global",
        1 if plan.closed => "internal global",
        1 => pick(rng, &["global", "global", "weak global"]),
        _ => pick(rng, &["internal global", "internal constant", "constant", "weak constant"]),
    };
    let record = |rng: &mut Rng| pick(rng, &["@record0", "@record0", "@record1", "@record2", "null"]);
    for index in 0..3 {
        let (number, align) = (rng.i32(-1..6), pick(rng, &[4, 4, 16]));
        lines.push(format!("@int{index} = {} i32 {number}, align {align}", linkage(rng, index)));
        let fields = format!(
            "ptr {}, i32 {}, i32 7, ptr {}, double 1.5",
            record(rng),
            rng.i32(0..3),
            any_callback(plan, rng)
        );
        lines.push(format!("@record{index} = {} %Record {{ {fields} }}, align 8", linkage(rng, index)));
        lines.push(format!("@slot{index} = {} ptr {}, align 8", linkage(rng, index), record(rng)));
        lines.push(format!(
            "@fn_slot{index} = {} ptr {}, align 8",
            linkage(rng, index),
            any_callback(plan, rng)
        ));
        let (function, pointer) = promises(rng);
        let result = ["void", "i32", "ptr"][index];
        lines.push(format!("declare {result} @unknown{index}(ptr {pointer}, i32){function}"));
    }
    let entries = [0, 1].map(|_| format!("ptr {}", any_callback(plan, rng))).join(", ");
    lines.push(format!("@fn_table = {} [2 x ptr] [{entries}], align 8", linkage(rng, 2)));
    lines.push(format!("declare void @register(ptr){}", promises(rng).0));
    let result = plan.callback.result.map_or("void", |kind| kind.ty());
    lines.push(format!(
        "declare {}{result} @fn_unknown(ptr, i32){}",
        plan.callback.convention,
        promises(rng).0
    ));
    lines.push(format!("@jump_buffer = {} i64 0, align 8", linkage(rng, 1)));
    let placement = pick(rng, &[", section \"ints\", align 4", ", align 4 \"data-section\"=\"ints\""]);
    lines.push(format!("@int_placed = internal global i32 3{placement}"));
    for function in plan.functions.iter().filter(|function| !function.by_value) {
        let types: Vec<_> = function.parameters.iter().map(|kind| kind.ty()).collect();
        let ty = format!("{} ({})", function.result.map_or("void", |kind| kind.ty()), types.join(", "));
        let linkage = pick(rng, &["", "internal ", "weak "]);
        lines.push(format!("@alias_{0} = {linkage}alias {ty}, ptr @{0}", function.name));
    }
    lines
}

/// A module of `code` and whatever it needs.
pub fn around(code: &str, plan: &Plan, rng: &mut Rng) -> String {
    let mut unused = optional_lines(plan, rng);
    let mut needed = String::new();
    loop {
        let is_named = |line: &mut String| {
            let from_sigil = &line[line.find(['@', '!']).unwrap_or(0)..];
            let name = from_sigil.split([' ', '(']).next().unwrap_or_default();
            code.contains(name) || needed.contains(name)
        };
        let named: Vec<String> = unused.extract_if(.., is_named).collect();
        if named.is_empty() {
            return format!("{TARGET}%Record = type {RECORD}\n{needed}{code}");
        }
        needed += &(named.join("\n") + "\n");
    }
}
