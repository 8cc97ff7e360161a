//! Variables that are reached through the bounds of their section.

use super::writer::Writer;

/// Declares things in the scene's section. `kind` is what `#pragma clang section` calls their usual one.
pub fn place(w: &mut Writer, kind: &str, declarations: &[String]) {
    // Only `used` keeps a static that nothing names.
    let specifiers = w.pick("kept-by", &["", "", "", "__attribute__((used)) static "]);
    if w.choose("placed-by", "attribute pragma") == "attribute" {
        let placed = |line| format!("__attribute__((section(\"@section\"))) {specifiers}{line}");
        w.text.declarations.extend(declarations.iter().map(placed));
    } else {
        w.declare(format!("#pragma clang section {kind} = \"@section\""));
        w.text.declarations.extend(declarations.iter().map(|line| format!("{specifiers}{line}")));
        w.declare(format!("#pragma clang section {kind} = \"\""));
    }
}

pub fn scene(w: &mut Writer) -> String {
    let count = w.pick("entries", &[1, 2, 3]);
    let contents = w.choose("contents", "numbers numbers zeros functions pointers");
    let (ty, visit) = match contents {
        "functions" => ("@action", "sum += (*entry)(sum & 0);"),
        "pointers" => ("@pointer", "sum += **entry; **entry += 1;"),
        _ => ("int", w.pick("visit", &["sum += *entry;", "sum += *entry; *entry += 1;"])),
    };
    w.text.shared.push("typedef int (*@action)(int), *@pointer;".into());
    w.text.shared.push(format!("extern {ty} __start_@section[], __stop_@section[];"));
    let (mut entries, mut by_name) = (Vec::new(), String::new());
    for index in 1..=count {
        let (value, own_use) = match contents {
            "numbers" => (format!("{index}0"), format!("show(@entry{index});")),
            "zeros" => ("0".into(), format!("show(@entry{index});")),
            "functions" => {
                let action =
                    w.function(&format!("int @action{index}(int n)"), &format!("return n + {index}0;"));
                (action.name, format!("show(@action{index}(5));"))
            }
            _ => {
                w.declare(format!("static int @target{index} = {index}0;"));
                (format!("&@target{index}"), format!("show(@target{index});"))
            }
        };
        entries.push(format!("{ty} @entry{index} = {value};"));
        by_name += &w.maybe("named", own_use);
    }
    place(w, if contents == "zeros" { "bss" } else { "data" }, &entries);
    let before = if ty == "int" { w.maybe("stored", "@entry1 = 4;") } else { String::new() };
    let walk = w.function_anywhere(
        "int @walk(int sum)",
        &format!("for ({ty} *entry = __start_@section; entry != __stop_@section; entry++) {{ {visit} }} return sum;"),
    );
    format!("{before} show({}); {by_name}", w.call(&walk, "0"))
}
