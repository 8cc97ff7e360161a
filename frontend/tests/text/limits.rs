//! Input at each limit is read and printed on an ordinary stack, and input beyond it is refused.

use attrium_frontend::limits::{
    MAX_CONSTANT_DEPTH, MAX_DECIMAL_DIGITS, MAX_INT_BITS, MAX_SYNC_SCOPES, MAX_TYPE_DEPTH,
};

use super::reprint;

#[track_caller]
fn assert_limit(limit: usize, message: &str, source: impl Fn(usize) -> String) {
    let printed = reprint(source(limit)).unwrap();
    assert_eq!(reprint(&printed).unwrap(), printed);
    for beyond in [limit + 1, 20 * limit] {
        let error = reprint(source(beyond)).unwrap_err();
        assert!(error.message().contains(message), "{error}");
    }
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.into(), close.repeat(depth)].concat()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn the_depth_of_types() {
    for (open, close) in [("[1 x ", "]"), ("{ ", " }"), ("target(\"t\", ", ")")] {
        let source = |depth| format!("@g = external global {}", nested(open, "half", close, depth - 1));
        assert_limit(MAX_TYPE_DEPTH, "nests deeper", source);
    }
    assert_limit(MAX_TYPE_DEPTH, "nests deeper", |depth| {
        let chain = lines(depth - 1, |index| format!("%t{index} = type {{ %t{} }}", index + 1));
        format!("{chain}%t{} = type opaque\n@g = external global %t0", depth - 1)
    });
}

#[test]
fn names_for_types_that_double_at_each_step() {
    let chain = lines(60, |index| format!("%t{} = type [1 x {{ %t{index}, %t{index} }}]", index + 1));
    assert!(reprint(format!("%t0 = type i8\n{chain}")).unwrap_err().message().contains("too long"));
}

#[test]
fn the_depth_of_constants_and_nodes() {
    assert_limit(MAX_CONSTANT_DEPTH, "nests deeper", |depth| {
        format!("@g = global {}", nested("ptr getelementptr (i8, ", "ptr @g", ", i8 1)", depth))
    });
    for (open, close) in [("!{", "}"), ("!DINamespace(scope: ", ")")] {
        assert_limit(MAX_CONSTANT_DEPTH, "nests deeper", |depth| {
            format!("!n = !{{{}}}", nested(open, "null", close, depth))
        });
    }
}

#[test]
fn a_chain_of_numbered_nodes_has_no_limit() {
    let chain = lines(100_000, |index| format!("!{index} = !{{!{}}}", index + 1));
    let source = format!("\n!n = !{{!0}}\n\n{chain}!100000 = !{{}}\n");
    assert!(reprint(&source).unwrap() == source);
}

#[test]
fn the_size_of_numbers() {
    assert_limit(MAX_INT_BITS as usize, "too large", |bits| format!("@g = global i{bits} -1"));
    assert_limit(MAX_DECIMAL_DIGITS, "digits", |digits| {
        format!("@g = global i400000 {}", "9".repeat(digits))
    });
}

#[test]
fn the_number_of_synchronisation_scopes() {
    assert_limit(MAX_SYNC_SCOPES, "synchronisation scopes", |count| {
        lines(count - 2, |index| {
            format!("define void @f{index}() {{ fence syncscope(\"{index}\") acquire ret void }}")
        })
    });
}

#[test]
fn numbers_with_huge_gaps_take_no_room() {
    let source = "define i8 @f() {\n%4294967295 = freeze i8 0, !k !4294967295\nret i8 %4294967295\n}\n!4294967295 = !{}";
    assert!(reprint(source).unwrap().contains("%1 = freeze i8 0, !k !0\n  ret i8 %1"));
}
