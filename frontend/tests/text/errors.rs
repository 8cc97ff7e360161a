//! Each fault is reported in its place. A `»` marks that place in these inputs.

use super::{large_module, reprint, with_threads};

#[track_caller]
fn assert_fault(marked: &str, message: &str) {
    let error = reprint(marked.replace('»', "")).expect_err(marked);
    let (before, place) = (marked.split('»').next().unwrap(), error.location().unwrap());
    let expected = (before.split('\n').count(), before.split('\n').next_back().unwrap().chars().count() + 1);
    assert_eq!((error.message(), (place.line, place.column)), (message, expected), "{marked}");
}

#[test]
fn faults_outside_functions() {
    for (source, message) in [
        ("»int main() {}", "expected a definition or declaration"),
        ("@g = global i32»\n\n@h = global i32 0", "expected a value"),
        ("@g = global i32 0\n»@g = global i8 0", "'@g' is defined twice"),
        ("@g = global ptr »@h", "'@h' is not defined"),
        ("@g = global ptr addrspace(1) »@g", "'@g' has type 'ptr', but 'ptr addrspace(1)' is expected"),
        ("@\"é\" = global float »1.0e99", "this is not a number of type 'float'"),
        ("@g = global i32 »1.5", "this is not a constant of type 'i32'"),
        ("@g = global [2 x i8] »[i8 1]", "'[2 x i8]' has 2 elements, not 1"),
        ("@g = global [2 x i8] »c\"abc\"", "this constant has type '[3 x i8]', but '[2 x i8]' is expected"),
        ("@g = global [1 x i8] c»\"a\n@h = global i8 0", "this string is never closed"),
        ("@g = global i64 »mul (i64 1, i64 2)", "LLVM has no 'mul' constant expression"),
        ("@g = global i8 0, align »3", "an alignment must be a power of two"),
        ("@g = global i8 0, »comdat", "the comdat '$g' is not defined"),
        ("@g = global »%t zeroinitializer", "the type '%t' is not defined"),
        ("»%a = type { %b }\n%b = type { [1 x %a] }", "the type '%a' holds a struct that contains itself"),
        ("declare »flaot @f()", "expected a type"),
        ("declare shiny »cc(256) void @f()", "expected a type"),
        ("declare noundef »fastcc i8 @f()", "expected a type"),
        ("declare noundef »hidden i8 @f()", "expected a type"),
        ("define noundef »internal i8 @f() {\nret i8 0\n}", "expected a type"),
        ("define void @f() {\ncall noundef »nnan float @f()\nret void\n}", "expected a type"),
        (
            "declare void @f() memory(»raed)",
            "expected a memory location, or 'none', 'read', 'write' or 'readwrite'",
        ),
        ("declare »internal void @f()", "a function declaration cannot be 'internal'"),
        ("declare void @f()\n»defnie void @g() {}", "expected a definition or declaration"),
        ("!0 = !{»!1}", "'!1' is not defined"),
        ("!0 = !{}\n»!0 = !{}", "'!0' is defined twice"),
        ("!0 = »!DILocation(line: 1)", "this node needs a 'scope' field"),
        ("!0 = !DIFile(»name: \"\")", "'!DIFile' has no field 'name'"),
        ("!0 = !DIBasicType(size: 1, »size: 1)", "this field is given twice"),
        ("!0 = »!DIAssignID()", "this node must be 'distinct'"),
        ("!0 = !{} »/* open", "this comment is never closed"),
    ] {
        assert_fault(source, message);
    }
}

/// LLVM refuses these too, and the verifier could not see most of them.
#[test]
fn attributes_and_types_that_break_a_rule() {
    for (source, message) in [
        ("attributes #0 = { »nonnull }", "'nonnull' does not apply to a function"),
        ("attributes #0 = { »}", "expected an attribute"),
        ("declare void @llvm.assume(i1 »cold)", "'cold' does not apply to an argument"),
        ("declare void @f(i8 range(i8 0, »300))", "this bound does not fit its type"),
        ("declare void @f(ptr captures(address, »none))", "'none' must stand alone"),
        ("declare ptr @f(i8) allocsize(»0, 0)", "the two arguments must differ"),
        ("declare void @f() alignstack(»4294967296)", "this alignment is too large"),
        ("declare void @f(»<2 x target(\"a\")>)", "a vector cannot hold this type"),
        ("declare void @f(»[2 x x86_amx])", "an array cannot hold this type"),
        ("declare void @f(target(»\"aarch64.svcount\", 1))", "this type has the wrong number of parameters"),
        ("@a = »alias i8, ptr @b, !a !{}\n@b = global i8 0", "an alias cannot have metadata"),
        ("@a = global ptr »getelementptr inrange(4, 0) (i8, ptr @a, i8 1)", "the 'inrange' is empty"),
        ("define void @f() { call void »@f() align 4 ret void }", "a call cannot have an alignment"),
        (
            "define void @f(...) { musttail call void (...) »@f() ret void }",
            "a 'musttail' call in a variadic function must pass on '...'",
        ),
    ] {
        assert_fault(source, message);
    }
}

#[test]
fn faults_inside_functions() {
    for (body, message) in [
        ("ret i32 »%missing", "'%missing' is not defined"),
        ("br label »%7", "'%7' is not defined"),
        ("%y = add i64 »%x, 1", "'%x' has type 'i32', but 'i64' is expected"),
        ("%y = add i8 »%z, 1\n%z = add i32 %x, 1", "'%z' has type 'i32', but 'i8' is expected"),
        ("»%x = add i32 1, 1", "'%x' is defined twice"),
        ("»%0 = add i32 1, 1", "this must be numbered %1 or higher"),
        ("%y = add i32 %x, 1\n»next:", "expected an instruction"),
        ("%caf»é = add i32 1, 1", "expected '='; only quotes can hold this character"),
        ("»%y = store i32 0, ptr null", "an instruction with no result cannot have a name"),
        ("%y = »fadd i32 %x, %x", "'fadd' cannot take operands of type 'i32', 'i32'"),
        ("%y = »zext i32 %x to i8", "'zext' cannot convert 'i32' to 'i8'"),
        ("%y = »getelementptr { i8 }, ptr null, i32 0, i32 1", "an index is not valid for '{ i8 }'"),
        ("%y = extractvalue [1 x i8] undef, »1", "'[1 x i8]' has no element 1"),
        ("call i32 (i32) »@f()", "the call has 0 arguments, but its type has 1"),
        ("call i32 @f(i32 %x)\n»stroe i32 0, ptr null", "expected an instruction"),
        ("call void »@llvm.no.such.thing()\nunreachable", "'@llvm.no.such.thing' is not defined"),
        ("indirectbr ptr blockaddress(@f, »%b), []", "that function has no block '%b'"),
        ("ret »void", "the returned value has type 'void', but 'i32' is expected"),
    ] {
        assert_fault(&format!("define i32 @f(i32 %x) {{\n{body}\n}}\n"), message);
    }
}

#[test]
fn a_missing_brace_is_blamed_and_not_what_it_hides() {
    assert_fault(
        "define void @f() {\n  call void @g()\n  ret void»\n\ndeclare void @g()\n",
        "expected an instruction",
    );
}

#[test]
fn the_first_of_many_faults_is_reported_at_any_number_of_threads() {
    let source = large_module().replace("77()", "77(,)").replacen("@f77(,)", "@f77(»,)", 1);
    for threads in [1, 2, 8] {
        with_threads(threads, || assert_fault(&source, "expected a type"));
    }
}
