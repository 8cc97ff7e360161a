//! The ways to name inputs, and what is said about bad ones.

use crate::support::{ATTRIUM, Run, Sandbox};

const CALLER: &str = "declare i32 @f()\ndefine i32 @main() {\n  %r = call i32 @f()\n  ret i32 %r\n}\n";
const CALLEE: &str = "define i32 @f() {\n  ret i32 7\n}\n";
const LINKED: [&str; 3] = ["define i32 @main()", "define i32 @f()", "not declare"];

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = b"!<arch>\n".to_vec();
    for (name, bytes) in members {
        archive.extend(
            format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, bytes.len())
                .bytes(),
        );
        archive.extend(*bytes);
        archive.resize(archive.len().next_multiple_of(2), b'\n');
    }
    archive
}

#[test]
fn every_way_to_give_two_files_gives_one_program() {
    let sandbox = Sandbox::with(&[
        ("tree/a.ll", CALLER),
        ("tree/sub dir/b.ll", CALLEE),
        ("tree/notes.txt", "no IR"),
        ("tree/.cache/b.ll", CALLEE),
        ("lines", "\u{feff}tree/a.ll\r\n\r\ntree/sub dir/b.ll\r\n"),
        ("quoted", "tree/a.ll @inner"),
        ("inner", "'tree/sub dir/b.ll'"),
    ]);
    sandbox.attrium("link 'tree/sub dir' -o b.bc").prints(&[]);
    sandbox.write("misnamed.ll", sandbox.read("b.bc"));
    sandbox.write("lib.a", archive(&[("b.o", &sandbox.read("b.bc"))]));
    let utf16: Vec<u8> = format!("\u{feff}{CALLEE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("wide.ll", utf16);
    let expected = sandbox.attrium("link tree -o -").prints(&LINKED).stdout;
    for inputs in [
        "@lines",
        "@quoted",
        "tree/a.ll b.bc",
        "tree/a.ll misnamed.ll",
        "tree/a.ll lib.a",
        "tree/a.ll wide.ll",
    ] {
        assert_eq!(sandbox.attrium(&format!("link {inputs} -o -")).prints(&[]).stdout, expected, "{inputs}");
    }
    assert_eq!(
        Run::of(&mut sandbox.command(ATTRIUM, "link - b.bc -o -"), CALLER.as_bytes()).stdout,
        expected
    );
}

#[test]
fn bitcode_streams_in_one_file_are_all_read() {
    let sandbox = Sandbox::with(&[("a.ll", CALLER), ("b.ll", CALLEE)]);
    sandbox.attrium("link a.ll -o a.bc").prints(&[]);
    sandbox.attrium("link b.ll -o b.bc").prints(&[]);
    sandbox.write("both.bc", [sandbox.read("a.bc"), vec![0; 12], sandbox.read("b.bc")].concat());
    sandbox.attrium("link both.bc -o -").prints(&LINKED);
}

#[test]
fn a_directory_with_a_library_and_its_objects_has_each_once() {
    let sandbox = Sandbox::with(&[("a.ll", CALLER), ("b.ll", CALLEE)]);
    sandbox.write("lib.a", archive(&[("b.ll", CALLEE.as_bytes())]));
    sandbox.attrium("link . -o -").prints(&LINKED);
    sandbox.attrium("link b.ll lib.a -o -").exits(1, &["lib.a(b.ll): error: `f` is defined twice", "b.ll\n"]);
    sandbox.attrium("verify --no-link b.ll lib.a").prints(&[]);
    sandbox.attrium("link b.ll --library lib.a -o -").prints(&["define i32 @f()"]);
}

#[test]
fn a_bad_file_exits_1_with_its_cause_and_writes_nothing() {
    let sandbox = Sandbox::with(&[("good.ll", CALLEE)]);
    sandbox.attrium("link good.ll -o good.bc").prints(&[]);
    let bitcode = sandbox.read("good.bc");
    let library = archive(&[("b.o", &bitcode)]);
    let cases: [(&str, &[u8], &str); 12] = [
        ("empty.ll", b"", "is empty"),
        ("cut.ll", &CALLEE.as_bytes()[..24], "cut.ll:2:"),
        ("cut.bc", &bitcode[..bitcode.len() / 2], "cut.bc: error"),
        ("cut.a", &library[..library.len() - 9], "cut short"),
        ("cut.o", b"\x7fELF\x02\x01\x01\0\0\0", "cut short"),
        ("none.a", b"!<arch>\n", "holds no LLVM IR"),
        ("noise.bc", b"\x93\0\x17\xfe\x01\x02", "binary data"),
        ("packed.ll", b"\x1f\x8b\x08\0", "gzip"),
        ("kernel.spv", b"\x03\x02\x23\x07\0\0\x01\0", "SPIR-V"),
        ("main.c", b"int main(void) { return 0; }", "source code"),
        ("compile_commands.json", b"[{\"file\": 3}]", "no compilation database"),
        ("nothing.json", b"[]", "no C or C++ file"),
    ];
    for (name, bytes, cause) in cases {
        sandbox.write(name, bytes);
        sandbox.attrium(&format!("link {name} -o out.ll")).exits(1, &[name, cause]);
        assert!(!sandbox.path("out.ll").exists());
    }
    sandbox.attrium("verify cut.ll good.ll cut.bc").exits(1, &["cut.ll", "cut.bc", "2 errors"]);
}

#[test]
fn a_bad_list_or_directory_is_named() {
    let sandbox =
        Sandbox::with(&[("circle", "@circle"), ("blank", "\n"), ("build/compile_commands.json", "[]")]);
    sandbox.attrium("verify @circle").exits(1, &["includes itself"]);
    sandbox.attrium("verify @blank").exits(1, &["lists no inputs"]);
    sandbox.attrium("verify build").exits(1, &["no .ll, .bc", "compile_commands.json instead"]);
    sandbox.attrium("verify @missing").exits(2, &["cannot read missing"]);
    sandbox.attrium("verify missing.ll").exits(2, &["cannot read missing.ll"]);
}

#[test]
fn invalid_ir_is_refused_by_every_command_with_its_lines() {
    let invalid = "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  \
        call float @llvm.ctpop.f32(float 0.0)\n  ret i32 %a\n}\ndeclare float @llvm.ctpop.f32(float)\n";
    let sandbox = Sandbox::with(&[("bad.ll", invalid)]);
    for command in ["verify bad.ll", "link bad.ll -o out.ll"] {
        sandbox.attrium(command).exits(1, &["bad.ll:2:", "bad.ll:7:", "2 errors"]);
    }
}
