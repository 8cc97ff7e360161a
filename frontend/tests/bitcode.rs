//! Reads bitcode that LLVM wrote from the sources beside it, in every kind of container.

use std::path::Path;

use attrium_frontend::{bitcode, text, upgrade, verify};
use attrium_ir::Module;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bitcode").join(name)).unwrap()
}

fn texts(bytes: &[u8]) -> Vec<String> {
    let modules = bitcode::read("input.bc", bytes).unwrap();
    assert!(modules.iter().all(|module| verify::verify(module).is_empty()));
    modules.iter().map(text::to_string).collect()
}

fn text_of(name: &str) -> String {
    texts(&fixture(name)).concat()
}

fn parse(source: &[u8]) -> Module {
    let mut module = text::parse("input.ll", source).unwrap();
    upgrade::upgrade(&mut module);
    module
}

fn written(module: &Module) -> Vec<u8> {
    let mut bytes = Vec::new();
    bitcode::write(module, &mut bytes).unwrap();
    bytes
}

#[track_caller]
fn assert_same(found: &str, expected: &str) {
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}

fn error_of(bytes: &[u8]) -> String {
    bitcode::read("input.bc", bytes).err().expect("an error").to_string()
}

#[test]
fn every_release_gives_what_its_source_says() {
    let expected = text::to_string(&parse(&fixture("portable.ll")));
    for release in 14..=21 {
        assert_same(&text_of(&format!("portable-{release}.bc")), &expected);
    }
    assert_same(&text_of("current.bc"), &text::to_string(&parse(&fixture("current.ll"))));
}

#[test]
fn what_llvm_has_retired_takes_its_new_form() {
    let text = text_of("retired.bc");
    for expected in [
        "@slot = global ptr getelementptr inbounds ({ [2 x ptr] }, ptr @table, i32 0, i32 0, i32 1)",
        "%constexpr = mul i64 ptrtoint (ptr @a to i64), 3",
        "insertelement <2 x i64> %constexpr.ins, i64 %constexpr, i32 1",
        "udiv exact i64 ptrtoint (ptr @a to i64), 4",
        "(ptr %p, <1 x i64> %unused)",
        "call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i16) %p)",
        "\"=r,r,!i,~{memory}\"(i32 %x)",
        "@reads(ptr readonly captures(none))",
        "{ memory(read) }",
        "{ memory(argmem: write, inaccessiblemem: write) }",
        "{ memory(inaccessiblemem: readwrite) }",
        "{ memory(none) }",
        "retainedNodes: ",
    ] {
        assert!(text.contains(expected), "{expected}\n{text}");
    }
}

#[test]
fn a_retired_expression_in_a_phi_is_computed_on_its_edge() {
    let text = text_of("edges.bc");
    for expected in [
        "%cycle = type { ptr }",
        "i8 0, label %phi.constexpr\n    i8 1, label %phi.constexpr\n",
        "%result = phi i64 [ %constexpr, %phi.constexpr ], [ 0, %other ]",
        "%plain = phi i64 [ 1, %phi.constexpr ], [ 2, %other ]",
        "%constexpr = and i64 ptrtoint (ptr @a to i64), 56\n  br label %join",
    ] {
        assert!(text.contains(expected), "{expected}\n{text}");
    }
}

#[test]
fn what_is_written_reads_back() {
    let unknown = b"declare void @f(ptr from_the_future(1) %p)";
    for source in [&fixture("current.ll")[..], &fixture("portable.ll"), unknown, b""] {
        let module = parse(source);
        assert_same(&texts(&written(&module)).concat(), &text::to_string(&module));
    }
}

#[test]
fn old_string_attributes_change_on_the_way_through_bitcode() {
    let module = parse(br#"declare void @f() "no-frame-pointer-elim"="true" "null-pointer-is-valid"="true""#);
    let text = texts(&written(&module)).concat();
    assert!(text.contains(r#"{ null_pointer_is_valid "frame-pointer"="all" }"#), "{text}");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let function = |n| format!("define i{n} @f{n}() {{\n ret i{n} 100, !note !{{i{n} {n}}}\n}}\n");
    let bytes = written(&parse((8..500).map(function).collect::<String>().as_bytes()));
    for threads in [1, 2, 7] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| written(&bitcode::read("input.bc", &bytes).unwrap()[0])) == bytes);
    }
}

fn wrapped(inner: &[u8]) -> Vec<u8> {
    let header = [0x0b17_c0de, 0, 20, inner.len() as u32, 7].map(u32::to_le_bytes);
    [header.as_flattened(), inner, &[0; 12]].concat()
}

#[test]
fn a_file_may_be_wrapped_or_padded_or_hold_several_modules() {
    let (first, second) = (fixture("retired.bc"), fixture("edges.bc"));
    let both = [text_of("retired.bc"), text_of("edges.bc")];
    assert!(bitcode::is_bitcode(&wrapped(&first)));
    assert_eq!(texts(&wrapped(&first)), both[..1]);
    assert_eq!(texts(&[&first[..], b"\n"].concat()), both[..1]);
    assert_eq!(texts(&[&first[..], &[0; 8], &second].concat()), both);
    assert_eq!(texts(&fixture("two-modules.bc")), both);
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    let bare = fixture("portable-14.bc");
    for (bytes, padding) in [(wrapped(&bare), 12), (bare, 0)] {
        for len in 4..bytes.len() - padding {
            let error = error_of(&bytes[..len]);
            assert!(error.starts_with("input.bc: error: ") && error.contains("cut short"), "{len}: {error}");
        }
    }
}

#[test]
fn other_files_are_told_from_bitcode() {
    assert_eq!(error_of(b""), "input.bc: error: the file is empty");
    assert_eq!(error_of(b"BC"), "input.bc: error: this is not LLVM bitcode");
    assert_eq!(error_of(b"\x7fELF\x02\x01"), "input.bc: error: this is not LLVM bitcode");
    assert!(error_of(&wrapped(b"text")).ends_with("the wrapper holds no bitcode"));
}

#[test]
fn names_that_the_text_cannot_hold_are_refused() {
    use attrium_ir::{BodyBuilder, Flags, Inst, Op, TypeId, Value};
    for (second, name, error) in [(1, "x", "two values"), (0, "y", "two names"), (1, "y\0", "zero byte")] {
        let mut builder = BodyBuilder::default();
        builder.start(&[TypeId::I32; 2]);
        builder.push(Inst { op: Op::Ret, ty: TypeId::VOID, flags: Flags::empty() }, &[]);
        builder.set_name(Value::arg(0), b"x");
        builder.set_name(Value::arg(second), name.as_bytes());
        let mut module = parse(b"declare void @f(i32, i32)");
        let id = module.find_global("f").unwrap();
        module.globals[id].function_mut().unwrap().body = Some(Box::new(builder.finish()));
        let message = error_of(&written(&module));
        assert!(message.contains(error), "{message}");
    }
}
