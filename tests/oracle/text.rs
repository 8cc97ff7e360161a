//! The text reader and printer, held to LLVM's.

use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::{text, upgrade};

use crate::support::{SMALL_PROGRAMS, assert_same_text, corpus, llvm_text, llvm_text_of, repository, shared};

fn reprint(path: &Path, upgraded: bool) -> String {
    // The name that LLVM gives its standard input.
    let mut module =
        text::parse("<stdin>", &fs::read(path).unwrap()).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    if upgraded {
        upgrade::upgrade(&mut module);
    }
    text::to_string(&module)
}

fn without_blank_lines(text: &str) -> String {
    text.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

fn text_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { text_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "ll")).collect()
}

#[test]
fn the_printer_writes_what_llvm_writes() {
    let programs = SMALL_PROGRAMS.map(|program| corpus(&format!("{program}.ll")));
    for path in text_files(&repository("frontend/tests/text")).iter().chain(&programs) {
        assert_same_text(
            &without_blank_lines(&reprint(path, true)),
            &llvm_text(path),
            &path.to_string_lossy(),
        );
    }
}

#[test]
fn floating_point_numbers_are_decimal_where_llvm_makes_them_so() {
    let number = |index: i64| {
        format!("{}.0e{}", index * 7919 % 10i64.pow(1 + index as u32 % 6), index * 31 % 600 - 300)
    };
    let source: String =
        (0..5000).map(|index| format!("@{index} = global double {}\n", number(index))).collect();
    let printed = text::to_string(&text::parse("<stdin>", source.as_bytes()).unwrap());
    assert_same_text(&without_blank_lines(&printed), &llvm_text_of(source.as_bytes()), "numbers");
}

#[test]
#[ignore = "needs ../shared"]
fn the_inputs_of_other_projects_survive_the_round_trip() {
    let (khronos, igc) = (shared("outside/khronos"), shared("outside/igc"));
    let listed = fs::read_to_string(khronos.join("parse.txt")).unwrap();
    for path in listed.lines().map(|line| khronos.join(line)).chain(text_files(&igc)) {
        let (printed, expected) = (reprint(&path, false), llvm_text(&path));
        if without_blank_lines(&printed) != expected {
            assert_same_text(&llvm_text_of(printed.as_bytes()), &expected, &path.to_string_lossy());
        }
    }
}
