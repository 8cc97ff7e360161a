//! Each of LLVM's rules, on the smallest modules that show it.

use attrium_ir::Module;

use super::{Unit, close, link};
use crate::{text, verify};

fn parse(source: &str) -> Module {
    let module = text::parse("test.ll", source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    assert!(verify::verify(&module).is_empty(), "invalid input:\n{source}");
    module
}

/// The module as text, which must be valid when read back.
fn printed(module: &Module) -> String {
    let printed = text::to_string(module);
    parse(&printed);
    printed
}

/// Links `a.ll`, `b.ll` and so on. One that starts with `; library` is a library.
fn try_link(sources: &[&str]) -> Result<(String, Vec<String>), String> {
    let unit = |(name, source): (char, &&str)| Unit {
        is_library: source.starts_with("; library"),
        ..Unit::new(format!("{name}.ll"), parse(source))
    };
    let linked = link(('a'..).zip(sources).map(unit).collect()).map_err(|error| error.to_string())?;
    Ok((printed(&linked.module), linked.warnings))
}

/// A wanted piece that starts with `not ` must be absent.
#[track_caller]
fn assert_has(found: &str, wanted: &[&str]) {
    for piece in wanted {
        let absent = piece.strip_prefix("not ");
        assert_eq!(found.contains(absent.unwrap_or(piece)), absent.is_none(), "`{piece}` in:\n{found}");
    }
}

#[track_caller]
fn links(sources: &[&str], wanted: &[&str]) {
    assert_has(&try_link(sources).unwrap().0, wanted);
}

#[track_caller]
fn fails(sources: &[&str], wanted: &[&str]) {
    assert_has(&try_link(sources).unwrap_err(), wanted);
}

#[test]
fn the_stronger_linkage_wins_in_either_order_and_else_the_first() {
    let weakest_first = ["available_externally", "linkonce", "weak", ""];
    for (left, first) in weakest_first.iter().enumerate() {
        for (right, second) in weakest_first.iter().enumerate().filter(|&(right, _)| left + right < 6) {
            let sources = [format!("@g = {first} global i32 1"), format!("@g = {second} global i32 2")];
            let value = if right > left { "global i32 2" } else { "global i32 1" };
            links(&[&sources[0], &sources[1], "@g = external global i32"], &[value, "not @g.1"]);
        }
    }
    links(&["declare extern_weak void @f()", "declare void @f()"], &["declare void @f()"]);
}

#[test]
fn a_duplicate_definition_names_both_files() {
    let definition = "define void @f() { ret void }";
    fails(&[definition, "declare void @f()", definition], &["c.ll: error: `f` is defined twice", "in a.ll"]);
}

#[test]
fn common_symbols_take_the_largest_size_and_alignment() {
    let sources =
        ["@c = common global i8 0, align 16", "@c = common global i64 0, align 8", "@c = weak global i16 1"];
    links(&sources, &["@c = common global i64 0, align 16"]);
}

#[test]
fn a_symbol_keeps_only_what_all_its_declarations_allow() {
    let first = "@a = external hidden global i8\n@b = external unnamed_addr constant i8";
    let second = "@a = unnamed_addr constant i8 1\n@b = external local_unnamed_addr global i8";
    links(&[first, second], &["@a = hidden constant i8 1", "@b = external local_unnamed_addr global i8"]);
    fails(&["@t = thread_local global i8 0", "@t = external global i8"], &["`t` is not thread-local here"]);
}

#[test]
fn internal_names_give_way() {
    let first = "@x = internal global i8 1\n@p = global ptr @x\n@0 = private constant i8 4";
    let second = "@x = global i8 2\n@x.1 = global i8 3\n@0 = private constant i8 5\n@q = global ptr @0";
    let wanted =
        ["@x = global i8 2", "@x.2 = internal global i8 1", "@p = global ptr @x.2", "@q = global ptr @1"];
    links(&[first, second], &wanted);
}

#[test]
fn a_use_in_another_address_space_gets_a_cast() {
    let sources = ["@g = addrspace(1) global i8 0", "@g = external global i8\n@p = global ptr @g"];
    links(&sources, &["@p = global ptr addrspacecast (ptr addrspace(1) @g to ptr)"]);
}

#[test]
fn a_comdat_goes_whole_with_its_constructor() {
    let unit = |number: u8, extra: &str| {
        format!(
            "$v = comdat any\n@v = linkonce_odr global i8 {number}, comdat\n{extra}
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}]
                [{{ i32, ptr, ptr }} {{ i32 {number}, ptr @init, ptr @v }}]
            define internal void @init() comdat($v) {{ ret void }}"
        )
    };
    let wanted =
        ["global i8 1, comdat", "[1 x { i32, ptr, ptr }]", "i32 1, ptr @init,", "not @init.1", "not @extra"];
    links(&[&unit(1, ""), &unit(2, "@extra = weak_odr global i8 0, comdat($v)")], &wanted);
}

#[test]
fn a_member_of_a_losing_comdat_stays_if_only_it_can_serve_a_use() {
    let first = "$c = comdat any\n@c = linkonce_odr global i8 1, comdat";
    let second = "$c = comdat any\n@c = linkonce_odr global i8 2, comdat
        @local = internal global i8 3, comdat($c)\n@p = global ptr @local\n@only = linkonce_odr global i8 4, comdat($c)";
    let third = "@only = external global i8\n@q = global ptr @only";
    links(
        &[first, second, third],
        &["@local = internal global i8 3\n", "@only = linkonce_odr global i8 4\n"],
    );
}

#[test]
fn each_selection_kind_has_its_rule() {
    let unit = |kind: &str, value: &str| format!("$c = comdat {kind}\n@c = global {value}, comdat");
    links(
        &[&unit("any", "i8 1"), &unit("largest", "i32 2"), &unit("any", "i16 3")],
        &["i32 2", "comdat largest"],
    );
    links(&[&unit("samesize", "i32 1"), &unit("samesize", "float 2.0")], &["i32 1"]);
    links(&[&unit("exactmatch", "{ i8 } { i8 1 }"), &unit("exactmatch", "{ i8 } { i8 1 }")], &["{ i8 1 }"]);
    fails(&[&unit("samesize", "i32 1"), &unit("samesize", "i8 1")], &["another size in a.ll"]);
    fails(
        &[&unit("exactmatch", "{ i8 } { i8 1 }"), &unit("exactmatch", "{ i8 } { i8 2 }")],
        &["another value"],
    );
    fails(&[&unit("any", "i8 1"), &unit("samesize", "i8 1")], &["another selection kind"]);
    fails(&[&unit("nodeduplicate", "i8 1"), &unit("nodeduplicate", "i8 1")], &["defined twice"]);
}

#[test]
fn an_alias_or_a_block_address_keeps_the_definition_that_lost() {
    let strong = "define i8 @f() { ret i8 1 }";
    let weak = "define weak i8 @f() {\nbr label %next\nnext: ret i8 2 }\n@use = global ptr @f\n";
    let wanted = ["define internal i8 @f.1()", "@use = global ptr @f\n"];
    links(
        &[strong, &format!("{weak}@a = alias i8 (), ptr @f")],
        &[wanted[0], wanted[1], "alias i8 (), ptr @f.1"],
    );
    let label = format!("{weak}@l = global ptr blockaddress(@f, %next)");
    links(&[strong, &label], &[wanted[0], wanted[1], "blockaddress(@f.1, %next)"]);
    links(&[strong, weak], &["not @f.1"]);
}

#[test]
fn structs_merge_by_name_and_fields() {
    let first = "%s = type { i8 }\n%o = type opaque\n@a = global %s zeroinitializer\n@o = external global %o";
    let second = "%s = type { i16 }\n%s.7 = type { i8 }\n%o = type { i64 }
        @b = global %s zeroinitializer\n@c = global %s.7 zeroinitializer\n@d = global %o zeroinitializer";
    links(&[first, second], &["%s.1 = type { i16 }", "@b = global %s.1 ", "@c = global %s ", "not opaque"]);
}

#[test]
fn completing_opaque_structs_makes_no_cycle() {
    let first = "%a = type opaque\n%b = type { %a }\n@x = external global %b";
    let second = "%b = type opaque\n%a = type { %b }\n@y = external global %a";
    links(&[first, second], &["@x = external global %b\n", "%b.1 = type opaque"]);
}

#[test]
fn an_intrinsic_is_renamed_with_the_struct_in_its_name() {
    let unit = |field: &str| format!("%s = type {{ {field} }}\ndeclare %s @llvm.ssa.copy.s_ss(%s)");
    links(
        &[&unit("i8"), &unit("i16"), &unit("i8")],
        &["%s @llvm.ssa.copy.s_ss(", "%s.1 @llvm.ssa.copy.s_s.1s("],
    );
}

#[test]
fn appending_arrays_are_joined_in_order() {
    let sources = [
        "@a = appending global [2 x i64] [i64 1, i64 99999999999]",
        "@a = appending global [1 x i64] zeroinitializer",
    ];
    links(&sources, &["[3 x i64] [i64 1, i64 99999999999, i64 0]"]);
    fails(&[sources[0], "@a = appending global [1 x i8] [i8 1]"], &["cannot append to `a`", "a.ll"]);
    fails(&[sources[0], "@a = global i8 1"], &["is not appending here"]);
}

#[test]
fn nocallback_goes_except_from_intrinsics() {
    let caller = "declare void @f() nocallback\ndefine void @g() { call void @f() nocallback\n ret void }";
    links(&[caller, "declare void @h()"], &["not nocallback"]);
    links(&[caller], &["nocallback"]);
    links(&["declare void @llvm.donothing() nocallback", "declare void @h()"], &["nocallback"]);
}

#[test]
fn scopes_attachment_kinds_and_assembly_are_merged() {
    let unit = |name: &str| {
        format!(
            "module asm \"{name}:\"\n!list = !{{!0, !1}}\n!0 = !{{!\"{name}\"}}\n!1 = !{{!\"both\"}}
            define void @{name}() {{ fence syncscope(\"{name}\") acquire, !{name} !0\n ret void }}"
        )
    };
    let wanted = [
        "asm \"x:\"\nmodule asm \"y:\"",
        "(\"x\") acquire, !x !0",
        "(\"y\") acquire, !y !2",
        "!{!0, !1, !2}",
    ];
    links(&[&unit("x"), &unit("y")], &wanted);
}

#[test]
fn module_flags_follow_their_behaviours() {
    let flag = |behaviour: u8, value: &str| {
        format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 {behaviour}, !\"k\", {value}}}")
    };
    let other = "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"other\", i32 1}";
    links(&[&flag(7, "i32 1"), &flag(7, "i32 3"), &flag(2, "i32 2")], &["!{i32 7, !\"k\", i32 3}"]);
    links(&[&flag(8, "i32 2"), &flag(8, "i32 1")], &["!{i32 8, !\"k\", i32 1}"]);
    links(&[&flag(8, "i32 2"), other], &["!{i32 8, !\"k\", i32 0}"]);
    links(&[&flag(1, "i32 1"), &flag(4, "i32 2"), &flag(1, "i32 3")], &["!{i32 4, !\"k\", i32 2}"]);
    links(&[&flag(5, "!{i8 1}"), &flag(5, "!{i8 1, i8 2}")], &["!{i8 1, i8 1, i8 2}"]);
    links(&[&flag(6, "!{!{i8 1}}"), &flag(6, "!{!{i8 1}, i8 2}")], &["!1 = !{!2, i8 2}"]);
    links(&[&flag(1, "!{i8 1}"), &flag(1, "!{i8 1}")], &["!llvm.module.flags = !{!0}"]);
    fails(
        &[&flag(1, "i32 1"), &flag(1, "i32 2")],
        &["b.ll: error: the module flag `k` has another value in a.ll"],
    );
    fails(&[&flag(1, "i32 1"), &flag(7, "i32 1")], &["another behaviour"]);
    let requiring = "!llvm.module.flags = !{!0, !1}\n!0 = !{i32 7, !\"k\", i32 1}\n!1 = !{i32 3, !\"r\", !{!\"k\", i32 1}}";
    fails(&[requiring, &flag(7, "i32 2")], &["a.ll: error", "requires"]);
    assert_eq!(try_link(&[&flag(2, "i32 1"), &flag(2, "i32 2"), &flag(2, "i32 3")]).unwrap().1.len(), 1);
}

#[test]
fn only_another_architecture_is_warned_about() {
    let triples = ["x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu", "aarch64-linux-gnu"];
    let sources = triples.map(|triple| format!("target triple = \"{triple}\""));
    let (_, warnings) = try_link(&sources.each_ref().map(String::as_str)).unwrap();
    assert_has(&warnings.join("\n"), &["c.ll has the target `aarch64", "not b.ll"]);
}

#[test]
fn a_library_gives_whole_members_and_yields_to_the_program() {
    let early = "; library\n@deeper = global i8 1\n@entry = global i8 0, section \"table\"";
    let wanted = "; library\n@wanted = global ptr @deeper\n@deeper = external global i8\n@own = global i8 2\n@default = global i8 7";
    let spare =
        "; library\n@spare = global i8 1\n@deeper = global i8 9\n@hook = global i8 5\n@optional = global i8 6
        @list = appending global [1 x ptr] [ptr @spare]";
    let program = "@wanted = external global ptr\n@own = global i8 4\n@default = weak global i8 3\n@hook = weak global i8 8
        @optional = extern_weak global i8";
    links(
        &[early, wanted, spare, program],
        &[
            "@deeper = global i8 1",
            "@entry",
            "@own = global i8 4",
            "@default = global i8 7",
            "@hook = weak global i8 8",
            "@optional = extern_weak",
            "not @spare",
            "not @list",
        ],
    );
}

#[test]
fn assembly_intrinsics_and_the_start_up_code_need_members_too() {
    let program = "module asm \"call from_asm\"\ndeclare void @in_asm()\ndeclare void @llvm.memset.p0.i64(ptr, i8, i64, i1)";
    let members = ["from_asm", "memset", "main", "idle"]
        .map(|name| format!("; library\ndefine void @{name}() {{ ret void }}"));
    let assembly = "; library\nmodule asm \".globl in_asm; in_asm: ret\"";
    let sources: Vec<&str> = members.iter().map(String::as_str).chain([assembly, program]).collect();
    links(&sources, &["@from_asm()", "@memset()", "@main()", "in_asm: ret", "not @idle"]);
}

#[test]
fn a_crate_is_always_linked_but_only_in_part() {
    let library = r#"; library
        @llvm.used = appending global [1 x ptr] [ptr @_RNvC1a4USED], section "llvm.metadata"
        @_RNvC1a4USED = global i8 0
        @_RNvC1a4IDLE = global i8 0
        @_ZN1a4IDLE17h0123456789abcdefE = global i8 0
        @for_c = global i8 0
        !llvm.ident = !{!0}
        !0 = !{!"rustc version 1.95.0"}"#;
    links(&["@p = global i8 0", library], &["@_RNvC1a4USED =", "@for_c", "not IDLE"]);
}

#[test]
fn a_wrapped_function_is_not_the_one_that_its_name_or_body_says() {
    let source = "declare noalias ptr @malloc(i64) nounwind memory(inaccessiblemem: readwrite) \"alloc-family\"=\"malloc\"
        declare ptr @__wrap_malloc(i64)\ndeclare void @__real_own()\ndefine void @own() { ret void }";
    links(
        &[source],
        &["declare ptr @malloc(i64) #0", "{ nobuiltin nounwind }", "!{!\"malloc\"}", "define weak void @own"],
    );
}

/// The definitions that closing leaves visible, in order.
fn visible(source: &str) -> String {
    let mut module = parse(source);
    close(&mut module, |name| name == b"_Z5givenv");
    let is_visible = |&id: &_| !module[id].is_declaration() && !module[id].linkage.is_local();
    let names: Vec<_> = module.globals.keys().filter(is_visible).map(|id| module.display_name(id)).collect();
    names.join(" ")
}

#[test]
fn closing_keeps_what_the_program_looks_up() {
    let looking = |code: &str| {
        visible(&format!(
            r#"@a = private constant [4 x i8] c"one\00"
            @b = private constant [4 x i8] c"two\00"
            @one = global i8 0
            @two = global i8 0
            @three = global i8 0
            @unseen = hidden global i8 0
            @_Z4four = global i8 0
            declare ptr @dlopen(ptr, i32)
            declare ptr @dlsym(ptr, ptr)
            declare ptr @dlvsym(ptr, ptr, ptr)
            declare ptr @GetProcAddress(ptr, ptr)
            define internal void @f(ptr %text) {{ {code}
            ret void }}"#
        ))
    };
    assert_eq!(looking("call ptr @dlsym(ptr null, ptr @a)"), "one");
    assert_eq!(looking("call ptr @dlvsym(ptr null, ptr @b, ptr @a)"), "two");
    assert_eq!(looking("call ptr @GetProcAddress(ptr %text, ptr @a)"), "one");
    assert_eq!(looking("call ptr @dlsym(ptr inttoptr (i64 -1 to ptr), ptr %text)"), "");
    assert_eq!(looking("call ptr @dlsym(ptr null, ptr %text)"), "one two three");
    let opening = |file: &str| {
        looking(&format!("%h = call ptr @dlopen(ptr {file}, i32 1)\ncall ptr @dlsym(ptr %h, ptr %text)"))
    };
    assert_eq!(opening("null"), "one two three");
    assert_eq!(opening("%text"), "one two");
}

#[test]
fn closing_keeps_what_hardware_and_start_up_code_call() {
    let source = r#"define void @tick() "interrupt"="IRQ" { ret void }
        define avr_signalcc void @timer() { ret void }
        define void @placed() section ".ramfunc" { ret void }
        define void @USART1_IRQHandler() { ret void }
        define void @_write() { ret void }
        define void @board_init() { ret void }
        define void @helper() { ret void }
        define void @main() { call void @helper()
          call void @USART1_IRQHandler()
          call void @_write()
          call void asm "incl a$$b", ""()
          ret void }
        @a$b = global i8 0
        @setting = global i8 0 "data-section"="settings""#;
    let on = |triple: &str| {
        let names = visible(&format!("target triple = \"{triple}\"\n{source}"));
        let mut names: Vec<_> = names.split(' ').collect();
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(on("x86_64-pc-linux-gnu"), "a$b main placed setting tick timer");
    assert_eq!(
        on("thumbv7m-unknown-none-eabi"),
        "USART1_IRQHandler _write a$b board_init main placed setting tick timer"
    );
}

#[test]
fn closing_keeps_what_may_override_the_default_of_a_missing_library() {
    let source = "define void @on_error() { ret void }\ndefine void @helper() { ret void }
        define void @main() { call void @helper()\nret void }\ndeclare void @puts()\ndeclare void @_Z5givenv()";
    assert_eq!(visible(source), "main");
    assert_eq!(visible(&format!("{source}\ndeclare void @library_run()")), "on_error main");
}

#[test]
fn closing_keeps_what_cxx_libraries_share_with_the_program() {
    let source = "@_ZZ8registryvE3all = linkonce_odr global i8 0
        @_ZTI5Error = linkonce_odr constant i8 0
        @_ZTV5Error = linkonce_odr constant i8 0
        @_ZNSt8numpunctIcE2idE = linkonce_odr global i8 0
        define void @_ZN9__gnu_cxx27__verbose_terminate_handlerEv() { ret void }
        define void @_ZSt20__throw_length_errorPKc() { ret void }
        define linkonce_odr void @_ZNSt6vectorIiE5clearEv() { ret void }
        declare void @_ZSt9terminatev()
        declare void @_Z5givenv()";
    let standard =
        "_ZNSt8numpunctIcE2idE _ZN9__gnu_cxx27__verbose_terminate_handlerEv _ZSt20__throw_length_errorPKc";
    assert_eq!(visible(source), standard);
    assert_eq!(
        visible(&format!("{source}\ndeclare void @_Z7missingv()")),
        format!("_ZZ8registryvE3all _ZTI5Error {standard}")
    );
}

#[test]
fn closing_keeps_just_what_outside_code_can_name() {
    let mut module = parse(
        r#"module asm "call in_module_asm@PLT"
        $open = comdat any
        $pair = comdat any
        $lone = comdat any
        @llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
        @used = global i8 0
        @root = global i8 0
        @listed = global i8 0, section "plugins"
        @exported = dllexport global i8 0
        @in_module_asm = global i8 0
        @in_inline_asm = global i8 0
        @plain = hidden global i8 0
        @open = linkonce_odr global i8 0, comdat
        @pair = linkonce_odr global i8 0, comdat
        @partner = linkonce_odr global i8 0, comdat($pair)
        @lone = linkonce_odr global i8 0, comdat
        @elsewhere = available_externally global i8 0
        define void @main() comdat($open) { call void asm "mov $$in_inline_asm+1, %eax", ""()
          ret void }
        define spir_kernel void @kernel() { ret void }
        define void @malloc() { ret void }
        define void @__udivti3() { ret void }
        define void @_Znwm() { ret void }
        define weak void @_Z1fv() { ret void }"#,
    );
    assert_eq!(close(&mut module, |name| name == b"root"), 5);
    let wanted = [
        "@plain = internal global",
        "@partner = internal global i8 0, comdat($pair)",
        "$pair = comdat nodeduplicate",
        "@lone = internal global i8 0\n",
        "define internal void @_Z1fv",
    ];
    assert_has(&printed(&module), &wanted);
}
