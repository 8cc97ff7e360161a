//! Where an object lives, and how it is lent.

use super::Dialect;
use super::writer::Writer;

/// The homes of an object that outlive every call.
pub const LASTING_HOMES: &str = "malloc malloc calloc new maker static global";
pub const HOMES: &str = "local local local field malloc malloc calloc new maker static global";

impl Writer<'_> {
    /// Statements that make `p` point to `count` new integers, and statements that release them.
    pub fn object(&mut self, homes: &str, count: usize) -> (String, &'static str) {
        let malloc = format!("(int *)malloc({count} * sizeof(int))");
        let (pointer, release) = match self.choose("home", homes) {
            "local" => return (format!("int local[{count}], *p = local;"), ""),
            "field" => {
                return (format!("struct {{ long tag; int at[{count}]; }} local; int *p = local.at;"), "");
            }
            "calloc" => (format!("(int *)calloc({count}, sizeof(int))"), "free(p);"),
            "new" if self.is(Dialect::Cxx) => (format!("new int[{count}]"), "delete[] p;"),
            "malloc" | "new" => (malloc, "free(p);"),
            "maker" => {
                let name = self.fresh("make");
                let maker =
                    self.function_anywhere(&format!("int *{name}(int n)"), &format!("return {malloc};"));
                (self.call(&maker, "1"), "free(p);")
            }
            home => {
                let (name, linkage) = (self.fresh("object"), if home == "static" { "static " } else { "" });
                self.declare(format!("{linkage}int {name}[{count}];"));
                (name, "")
            }
        };
        (format!("int *p = {pointer};"), release)
    }

    /// Statements that give `*p` its first value.
    pub fn lend(&mut self) -> String {
        let name = self.fresh("fill");
        match self.choose("lent", "never callee callee callee returned published holder") {
            "never" => "*p = 3;".into(),
            "callee" => {
                let fill = self.function_anywhere(&format!("void {name}(int *p)"), "*p = 3;");
                self.call(&fill, "p") + ";"
            }
            "returned" => {
                let fill = self.function_anywhere(&format!("int *{name}(int *p)"), "*p = 3; return p;");
                format!("p = {};", self.call(&fill, "p"))
            }
            "published" => {
                self.declare(format!("static int *{name}_to;"));
                let fill = self.function(&format!("void {name}(int n)"), &format!("*{name}_to = n;"));
                format!("{name}_to = p; {};", self.call(&fill, "3"))
            }
            _ => {
                let fill = self.function_anywhere(&format!("void {name}(int **holder)"), "**holder = 3;");
                format!("int *holder = p; {};", self.call(&fill, "&holder"))
            }
        }
    }
}
