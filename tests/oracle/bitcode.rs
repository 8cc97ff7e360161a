//! Bitcode in both directions, against what `opt-22 -S` makes of the same input.

use std::fs;
use std::path::Path;
use std::process::Command;

use attrium_frontend::{bitcode, text, upgrade};
use attrium_ir::Module;
use rayon::prelude::*;

use crate::support::{
    SMALL_PROGRAMS, assert_same_text, corpus, filter, llvm_text_of, repository, run, shared, tempdir,
};

fn written(module: &Module) -> Vec<u8> {
    let mut bytes = Vec::new();
    bitcode::write(module, &mut bytes).unwrap();
    bytes
}

/// Reads bitcode, and checks both the text and the bitcode that it gives.
fn check_bitcode(what: &str, bytes: &[u8]) {
    let (module, expected) = (bitcode::read(what, bytes).unwrap().remove(0), llvm_text_of(bytes));
    assert_same_text(&llvm_text_of(text::to_string(&module).as_bytes()), &expected, what);
    assert_same_text(&llvm_text_of(&written(&module)), &expected, what);
}

/// Checks that the bitcode for some text is as good as that of `llvm-as-22`, and reads the latter.
fn check_text(path: &Path) {
    let (what, source) = (path.display().to_string(), fs::read(path).unwrap());
    let mut module = text::parse("<stdin>", &source).unwrap();
    // Unlike `opt`, it would give a GPU module with no layout the default sizes.
    let layout = module.layout.text_for_bitcode(module.pools.bytes(module.triple));
    let assembled = filter(Command::new("llvm-as-22").arg(format!("--data-layout={layout}")), &source);
    upgrade::upgrade(&mut module);
    assert_same_text(&llvm_text_of(&written(&module)), &llvm_text_of(&assembled), &what);
    check_bitcode(&what, &assembled);
}

#[test]
fn the_corpus_goes_both_ways() {
    SMALL_PROGRAMS.par_iter().for_each(|program| check_text(&corpus(&format!("{program}.ll"))));
}

#[test]
fn every_record_of_every_release_goes_both_ways() {
    check_text(&repository("frontend/tests/bitcode/current.ll"));
    for release in 14..=21 {
        let name = format!("frontend/tests/bitcode/portable-{release}.bc");
        check_bitcode(&name, &fs::read(repository(&name)).unwrap());
    }
    check_bitcode("retired.bc", &fs::read(repository("frontend/tests/bitcode/retired.bc")).unwrap());
}

/// `ATTRIUM_STRIDE=1` takes all of a long list.
fn sample(list: &str) -> Vec<&str> {
    let stride = std::env::var("ATTRIUM_STRIDE").map_or(16, |stride| stride.parse().unwrap());
    list.lines().step_by(stride).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn khronos_inputs_go_both_ways() {
    let root = shared("outside/khronos");
    let list = fs::read_to_string(root.join("parse.txt")).unwrap();
    sample(&list).par_iter().for_each(|name| check_text(&root.join(name)));
}

#[test]
#[ignore = "needs a corpus that was built with postgres"]
fn postgres_as_llvm_14_wrote_it_is_read() {
    let list = fs::read_to_string(corpus("lua.ll").with_file_name("postgres.files")).unwrap();
    sample(&list).par_iter().for_each(|path| check_bitcode(path, &fs::read(path).unwrap()));
}

const PROGRAM: &str = "
    struct Shape { virtual ~Shape(); virtual int area() const = 0; };
    namespace units { int scale; }
    int total(Shape **shapes, int count) try {
        using namespace units;
        int sum = 0;
        for (int i = 0; i < count; i++) sum += shapes[i]->area() * scale;
        return sum;
    } catch (...) { return -1; }
    Shape::~Shape() {}
    int main() { return total(nullptr, 0) + 42; }";

fn clang(flags: &[&str]) -> Vec<u8> {
    let mut command = Command::new("clang-22");
    filter(command.args(["-xc++", "-O2", "-g", "-c", "-", "-o", "-"]).args(flags), PROGRAM.as_bytes())
}

#[test]
fn what_compilers_emit_is_read() {
    check_bitcode("ThinLTO", &clang(&["-flto=thin"]));
    check_bitcode("Apple's wrapper", &clang(&["-flto", "--target=arm64-apple-macos"]));
    check_bitcode("Windows", &clang(&["-emit-llvm", "--target=x86_64-pc-windows-msvc"]));
    let source = b"pub fn sum(words: &[String]) -> u128 { words.iter().map(|w| w.len() as u128).sum() }";
    let flags = ["--crate-type=lib", "--emit=llvm-bc", "-O", "-g", "-", "-o", "-"];
    check_bitcode("rustc", &filter(Command::new("rustc").args(flags), source));
}

#[test]
fn a_split_object_has_two_modules() {
    let object = clang(&["-flto=thin", "-fsplit-lto-unit", "-fwhole-program-vtables", "-fvisibility=hidden"]);
    let modules = bitcode::read("split.o", &object).unwrap();
    assert_eq!(modules.len(), 2);
    for (index, module) in modules.iter().enumerate() {
        let flags = ["-b", "-n", &index.to_string(), "-", "-o", "-"];
        let expected = llvm_text_of(&filter(Command::new("llvm-modextract-22").args(flags), &object));
        assert_same_text(&llvm_text_of(&written(module)), &expected, "split.o");
    }
}

#[test]
fn a_linker_takes_what_is_written() {
    let directory = tempdir().unwrap();
    let (object, program) = (directory.path().join("a.o"), directory.path().join("a.out"));
    fs::write(&object, written(&bitcode::read("a.o", &clang(&["-flto"])).unwrap()[0])).unwrap();
    run(Command::new("clang++-22").args(["-flto", "-fuse-ld=lld", "-o"]).args([&program, &object]));
    assert_eq!(Command::new(program).status().unwrap().code(), Some(42));
}
