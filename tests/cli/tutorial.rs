//! The attribute that docs/internals/add-an-attribute.md adds: built in, and as a user of the library would have it.

use attrium::{Options, Program};
use serde_json::{Value, json};

use crate::support::Sandbox;

#[path = "../../attributes/src/effects/nofloat.rs"]
mod nofloat;

const PROGRAM: &str = "
declare void @mystery()
declare i32 @llvm.ctpop.i32(i32)
define internal i32 @count(i32 %x) {
  %bits = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %bits
}
define internal i32 @scale(i32 %x) {
  %real = sitofp i32 %x to float
  %whole = fptosi float %real to i32
  ret i32 %whole
}
define i32 @whole(i32 %x) {
  br i1 false, label %never, label %always
never:
  call i32 @scale(i32 %x)
  ret i32 0
always:
  %bits = call i32 @count(i32 %x)
  %again = call i32 @whole(i32 %bits)
  ret i32 %again
}
define i32 @real(i32 %x) {
  %scaled = call i32 @scale(i32 %x)
  ret i32 %scaled
}
define i32 @either(i1 %which) {
  %callee = select i1 %which, ptr @count, ptr @scale
  %result = call i32 %callee(i32 1)
  ret i32 %result
}
define void @nested({ i32, [2 x <2 x double>] } %pair, ptr %to) {
  store { i32, [2 x <2 x double>] } %pair, ptr %to
  ret void
}
declare void @llvm.va_start.p0(ptr)
define void @saves_registers(ptr %list, ...) {
  call void @llvm.va_start.p0(ptr %list)
  ret void
}
define void @blind() {
  call void @mystery()
  ret void
}";

#[test]
fn the_page_shows_the_real_code() {
    let (page, file) = (
        include_str!("../../docs/internals/add-an-attribute.md"),
        include_str!("../../attributes/src/effects/nofloat.rs"),
    );
    let blocks: Vec<&str> =
        page.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(blocks[0], file);
    assert!(include_str!("../../attributes/src/effects.rs").contains(blocks[1]));
}

#[test]
fn it_is_listed_explained_and_checked() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    let having = |options: &str| {
        let run = sandbox.attrium(&format!("analyze a.ll --format json {options}")).exits(0, &[]);
        let listing: Value = serde_json::from_str(&run.stdout).unwrap();
        let functions = listing["functions"].as_array().unwrap().iter();
        Value::from_iter(
            functions.filter(|it| it["properties"] == json!(["nofloat"])).map(|it| it["name"].clone()),
        )
    };
    assert_eq!(having(""), json!(["count", "whole"]));
    assert_eq!(having("--only nofloat"), json!(["count", "whole"]));
    assert_eq!(having("--skip nofloat"), json!([]));

    let explain = |name| sandbox.attrium(&format!("explain a.ll --function {name} --fact nofloat"));
    explain("whole").prints(&["nofloat: holds", "whole calls count, which keeps to it"]);
    explain("real").prints(&[
        "it does use floating point",
        "real calls scale",
        "scale uses a floating-point number",
    ]);
    explain("either").prints(&["could not be ruled out", "either may call scale through a pointer"]);
    explain("blind").prints(&["could not be ruled out", "mystery, which has no body and no model"]);
    sandbox.attrium("check a.ll --function whole --require nofloat").exits(0, &[]);
    sandbox.attrium("check a.ll --function real --require nofloat").exits(1, &[]);
    sandbox.attrium("annotate a.ll -o -").prints(&["not nofloat"]);
}

#[test]
fn the_same_file_works_with_the_library() {
    let program = Program::from_bytes("a.ll", PROGRAM).unwrap();
    let facts = program.solve(&Options::default());
    let solution = facts.solve(&nofloat::NoFloat);
    let having: Vec<&str> = facts.functions().filter(|&it| solution[it].0).map(|it| it.symbol()).collect();
    assert_eq!(having, ["count", "whole"]);
}
