//! Reading and printing text. The `.ll` files beside this one, and `loose.expected`, are as LLVM 22 prints them.

mod errors;
mod limits;
mod mutation;
mod spelling;

use std::fmt::Write;

use attrium_frontend::{Error, text, upgrade};

const PRINTED_BY_LLVM: [&str; 3] =
    [include_str!("globals.ll"), include_str!("instructions.ll"), include_str!("metadata.ll")];
const LOOSE: &str = include_str!("loose.ll");

fn reprint(source: impl AsRef<[u8]>) -> Result<String, Error> {
    text::parse("", source.as_ref()).map(|module| text::to_string(&module))
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
fn assert_same_lines(found: &str, expected: &str) {
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}

/// A module of many batches, as the printer writes it. Each has kinds, scopes and inline nodes of its own.
fn large_module() -> String {
    const FUNCTIONS: usize = 6000;
    let mut source = String::from("source_filename = \"large\"\n");
    for index in 0..FUNCTIONS {
        let (next, scope) = ((index + 1) % FUNCTIONS, index / 100);
        writeln!(
            source,
            "\ndefine void @f{index}() {{\n  fence syncscope(\"s{scope}\") acquire, !k{index} !{index}"
        )
        .unwrap();
        writeln!(source, "  call void @f{next}(), !e !DIExpression(DW_OP_constu, {index})\n  ret void\n}}")
            .unwrap();
    }
    source.push('\n');
    for index in 0..FUNCTIONS {
        writeln!(source, "!{index} = !{{!DIExpression(DW_OP_consts, {index}), ptr @f{index}}}").unwrap();
    }
    source
}

#[test]
fn what_llvm_prints_comes_back_unchanged() {
    for source in PRINTED_BY_LLVM {
        assert_same_lines(&reprint(source).unwrap(), source);
    }
}

#[test]
fn older_spellings_defaults_and_a_free_layout_read_as_in_llvm() {
    let mut module = text::parse("", LOOSE.as_bytes()).unwrap();
    upgrade::upgrade(&mut module);
    assert_same_lines(&text::to_string(&module), include_str!("loose.expected"));
}

#[test]
fn line_ends_marks_and_indentation_change_nothing() {
    for source in PRINTED_BY_LLVM {
        let line_ends = ["\r\n", "\r", " ", "\n\t", " ; define \" é\n", "/* } */"];
        for line_end in line_ends {
            assert_same_lines(&reprint(source.replace('\n', line_end)).unwrap(), source);
        }
        assert_same_lines(&reprint(format!("\u{feff}{}", source.replace("\n  ", "\n"))).unwrap(), source);
    }
}

#[test]
fn a_large_module_is_the_same_at_any_number_of_threads() {
    let source = large_module();
    for threads in [1, 2, 8] {
        assert_same_lines(&with_threads(threads, || reprint(&source).unwrap()), &source);
    }
}

#[test]
fn attributes_from_a_newer_llvm_are_kept() {
    let source = "
define shiny(1, \")\") ptr @f(ptr noundef nofree(8) odd %p) #0 {
  %q = call shiny ptr @f(ptr odd null) #1
  ret ptr %q
}

attributes #0 = { nounwind future level=3 memory(read, elsewhere: write) }
attributes #1 = { later(a: b) }
";
    assert_same_lines(&reprint(source).unwrap(), source);
    assert_same_lines(&reprint(source.replace("null) #1", "null) later(a: b)")).unwrap(), source);
}

#[test]
fn a_summary_for_the_linker_is_skipped() {
    let source = "^0 = module: (path: \"a)\", hash: (0, 0))\n^1 = flags: 8\n@g = global i8 1\n";
    assert_eq!(reprint(source).unwrap(), "\n@g = global i8 1\n");
}

#[test]
fn a_failed_write_is_reported() {
    let module = text::parse("", large_module().as_bytes()).unwrap();
    assert!(text::print(&module, &mut [0; 1000].as_mut_slice()).is_err());
}
