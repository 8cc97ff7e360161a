//! The ways in which a call reaches a function. LLVM sees through few of them, and Attrium through most.

use super::Dialect;
use super::writer::{Function, Writer};

impl Writer<'_> {
    /// An expression that calls `callee`.
    pub fn call(&mut self, callee: &Function, arguments: &str) -> String {
        let routes = "direct direct direct direct wrapper table table hook field argument virtual volatile";
        let route = self.choose("route", routes);
        self.call_by(route, callee, arguments)
    }

    /// The same, with no call that names `callee`.
    pub fn call_indirectly(&mut self, callee: &Function, arguments: &str) -> String {
        let route = self.choose("route", "table hook hook field argument");
        self.call_by(route, callee, arguments)
    }

    /// Another function of the same type, which is never called.
    pub fn twin(&mut self, function: &Function) -> String {
        let name = self.fresh("twin");
        let store = if function.parameters.starts_with("int *p") { "*p = 9; " } else { "" };
        let result = if function.result == "void " { "" } else { "return 0;" };
        self.function_with("static", &function.header(&name), &format!("{store}{result}")).name
    }

    /// A name for the type of a function.
    pub fn type_of(&mut self, function: &Function) -> String {
        let name = self.fresh("type");
        self.declare(format!("typedef {};", function.header(&name)));
        name
    }

    /// The address of a function, perhaps as one of two.
    fn address(&mut self, function: &Function) -> String {
        match self.chance("rival") {
            true => format!("zero ? {} : {}", self.twin(function), function.name),
            false => function.name.clone(),
        }
    }

    fn call_by(&mut self, route: &str, callee: &Function, arguments: &str) -> String {
        let (target, forwarded) = (&callee.name, callee.forwarded());
        if route == "direct" || route == "virtual" && !self.is(Dialect::Cxx) {
            return format!("{target}({arguments})");
        }
        let (name, ty) = (self.fresh(route), self.type_of(callee));
        match route {
            "wrapper" => {
                let inner = self.call(callee, &forwarded);
                self.function(&callee.header(&name), &format!("return {inner};"));
                format!("{name}({arguments})")
            }
            "table" => {
                let twin = self.twin(callee);
                self.declare(format!("static {ty} *const {name}[] = {{{target}, {twin}}};"));
                format!("{name}[zero & 1]({arguments})")
            }
            "hook" => {
                let is_preset = self.chance("preset");
                let (initializer, body) = match is_preset {
                    true => (format!(" = {target}"), format!("if (zero) {name} = {};", self.twin(callee))),
                    false => (String::new(), format!("{name} = {};", self.address(callee))),
                };
                self.declare(format!("static {ty} *{name}{initializer};"));
                self.function(&format!("void {name}_set()"), &body);
                self.text.setup.push(format!("{name}_set();"));
                format!("{name}({arguments})")
            }
            "field" => {
                let address = self.address(callee);
                self.declare(format!("struct {name} {{ long tag; {ty} *to; }};"));
                self.function(&format!("void {name}_set(struct {name} *h)"), &format!("h->to = {address};"));
                self.declare(format!("static struct {name} {name}_hooks;"));
                self.text.setup.push(format!("{name}_set(&{name}_hooks);"));
                format!("{name}_hooks.to({arguments})")
            }
            "argument" => {
                let header = format!("{}{name}({ty} *callee, {})", callee.result, callee.parameters);
                self.function(&header, &format!("return callee({forwarded});"));
                format!("{name}({}, {arguments})", self.address(callee))
            }
            "virtual" => {
                let method = callee.header("go");
                self.declare(format!("struct {name} {{ virtual {method} = 0; }};"));
                self.declare(format!(
                    "static struct : {name} {{ {method} override {{ return {target}({forwarded}); }} }} {name}_object;"
                ));
                self.function(&format!("{name} *{name}_get()"), &format!("return &{name}_object;"));
                format!("{name}_get()->go({arguments})")
            }
            _ => {
                self.declare(format!("static {ty} *volatile {name} = {target};"));
                format!("{name}({arguments})")
            }
        }
    }
}
