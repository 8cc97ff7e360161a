//! Functions from a DLL. In C, an initialiser holds the address of the import's thunk, and code takes the address of
//! the function itself, so the two differ.

use super::writer::{Function, Writer};

pub fn scene(w: &mut Writer) -> String {
    let header = w.pick("import", &["int scale(int n)", "int negate(int n)"]);
    w.declare(format!("__declspec(dllimport) {header};"));
    let import = Function::new(header);
    let name = &import.name;
    match w.choose("use", "call call call compare") {
        "call" => format!("show({});", w.call_indirectly(&import, "7 + zero")),
        _ => {
            let (ty, linkage) = (w.type_of(&import), w.linkage());
            w.declare(format!("{linkage}{ty} *@handler = {name};"));
            let other = w.pick("other", &["0", name]).to_owned();
            w.function("void @reset(int n)", &format!("if (n) @handler = {other};"));
            let when = w.pick("reset", &["zero", "!zero"]);
            // Whether the two addresses are equal is unspecified, so both arms give the same.
            format!("@reset({when}); show(!@handler ? 0 : @handler == {name} ? {name}(7) : @handler(7));")
        }
    }
}
